import winston from 'winston';

/** Scalars only: an object could carry request headers or a Secret into the log. */
export type Fields = Record<string, string | number | boolean | undefined>;

export type Logger = Record<'debug' | 'info' | 'warn' | 'error', (message: string, fields?: Fields) => void>;

/** Writes one JSON object a line to standard error. Messages are constants; what varies goes in fields. */
export function createLogger({ debug }: { debug: boolean }): Logger {
  const sink = winston.createLogger({
    level: debug ? 'debug' : 'info',
    format: winston.format.combine(winston.format.timestamp(), winston.format.json()),
    transports: [new winston.transports.Stream({ stream: process.stderr })],
  });
  const at =
    (level: keyof Logger) =>
    (message: string, fields?: Fields): void => {
      if (sink.isLevelEnabled(level)) sink.log({ ...fields, level, message });
    };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
