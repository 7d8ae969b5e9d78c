import { gzipSync } from 'node:zlib';
import { Header } from 'tar';

const BLOCK_BYTES = 512;
const GZIP_SYSTEM_BYTE = 9;
const UNKNOWN_SYSTEM = 255;

/** Contents by relative path, with forward slashes. */
export type Files = Map<string, Buffer>;

/** A tar archive that depends on nothing but the paths and contents. Root owns it all, and anyone may read it. */
export function archive(files: Files): Buffer {
  const paths = new Set([...files.keys()].flatMap((path) => [...foldersOf(path), path]));
  const entries = [...paths].sort().flatMap((path) => entry(path, files.get(path)));
  return Buffer.concat([...entries, Buffer.alloc(2 * BLOCK_BYTES)]);
}

export function compress(tar: Buffer): Buffer {
  const zipped = gzipSync(tar, { level: 9 });
  zipped[GZIP_SYSTEM_BYTE] = UNKNOWN_SYSTEM;
  return zipped;
}

function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

function entry(path: string, content: Buffer | undefined): Buffer[] {
  const size = content?.length ?? 0;
  const kind = content ? ({ type: 'File', mode: 0o644 } as const) : ({ type: 'Directory', mode: 0o755 } as const);
  const header = Buffer.alloc(BLOCK_BYTES);
  const overflows = new Header({ path, size, uid: 0, gid: 0, mtime: new Date(0), ...kind }).encode(header);
  if (overflows) throw new Error(`"${path}" does not fit a tar header`);
  return content ? [header, content, Buffer.alloc((BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES)] : [header];
}
