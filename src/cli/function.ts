import { Command, InvalidArgumentError, Option } from 'commander';
import type { ServerOptions } from '../functions/server';

export const functionCommand = new Command('function')
  .description('Serve the composition function that turns an AgentFleet into a pool, tokens and deployments.')
  .option('-d, --debug', 'log every call')
  .addOption(
    new Option('--network <network>', 'what to listen on').choices(['tcp', 'tcp4', 'tcp6', 'unix']).default('tcp'),
  )
  .option('--address <address>', 'where to listen for gRPC calls', ':9443')
  .addOption(
    new Option(
      '--tls-certs-dir, --tls-server-certs-dir <folder>',
      'holds tls.crt, tls.key, and the ca.crt that clients must be signed by',
    ).env('TLS_SERVER_CERTS_DIR'),
  )
  .option('--insecure', 'serve plaintext to any client, as crossplane render needs')
  .option('--max-recv-message-size <MiB>', 'the largest request', parseMebibytes, 4)
  .option('--metrics-address <address>', 'where to serve /metrics, /healthz and /readyz; empty for nowhere', ':8080')
  .action(async (options: ServerOptions & { debug?: boolean }) => {
    const stopped = new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
    await import('../functions/memory');
    const [{ serveFunction }, { createLogger }] = await Promise.all([
      import('../functions/server'),
      import('../observability/log'),
    ]);
    const server = await serveFunction(options, createLogger({ debug: Boolean(options.debug) }));
    await stopped;
    await server.stop();
  });

function parseMebibytes(text: string): number {
  const size = Number(text);
  if (!Number.isInteger(size) || size < 1 || size > 1024) throw new InvalidArgumentError('Give 1 to 1024.');
  return size;
}
