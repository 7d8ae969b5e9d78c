import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';

const loginFile = z.object({
  credentials: z.record(z.string(), z.object({ token: z.string().optional() })).default({}),
});

/** The person's own API token: `TFE_TOKEN`, or what `terraform login` saved for this very host. */
export function personalToken(address: string, env = process.env): string {
  const given = env.TFE_TOKEN?.trim();
  if (given) return given;
  const { host } = new URL(address);
  const folder =
    process.platform === 'win32' ? join(env.APPDATA ?? '', 'terraform.d') : join(env.HOME ?? homedir(), '.terraform.d');
  const file = join(folder, 'credentials.tfrc.json');
  const saved = existsSync(file) ? savedLogins(file)[host]?.token?.trim() : undefined;
  if (!saved) throw new Error(`you have no token for ${host}: set TFE_TOKEN, or run "terraform login ${host}"`);
  return saved;
}

function savedLogins(file: string): z.output<typeof loginFile>['credentials'] {
  const text = new TextDecoder().decode(readFileSync(file));
  try {
    return loginFile.parse(JSON.parse(text)).credentials;
  } catch {
    // The parser's message would quote the file.
    throw new Error(`"${file}" is not as terraform login writes it: log in again, or set TFE_TOKEN`);
  }
}
