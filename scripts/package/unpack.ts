// For the Dockerfile: `unpack.ts provider <folder>` writes the files that the provider's image adds to its base.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PACKAGES, packageYaml, PLACEHOLDER } from './catalog';
import { programFiles } from './program';

const [command, folder] = process.argv.slice(2);
const item = PACKAGES.find((candidate) => candidate.command === command);
if (!item || !command || !folder) {
  console.error('usage: unpack.ts provider|function <folder>');
  process.exit(1);
}

const files = await programFiles(command);
files.set('package.yaml', Buffer.from(packageYaml(item, PLACEHOLDER)));
for (const [path, content] of files) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
}
