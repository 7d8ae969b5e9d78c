import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A path in this package. The search goes upwards, as this code sits at one depth in `src/` and another in `dist/`. */
export function packagePath(...segments: string[]): string {
  const start = dirname(fileURLToPath(import.meta.url));
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, 'package', 'crds'))) return join(folder, ...segments);
  }
  throw new Error(`cannot find package/crds in any folder above ${start}`);
}
