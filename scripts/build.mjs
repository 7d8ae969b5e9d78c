import { rmSync } from 'node:fs';
import { build } from 'esbuild';
import { BUNDLE_OPTIONS } from './bundle-options.mjs';

const outdir = process.argv[2] ?? 'dist';
rmSync(outdir, { recursive: true, force: true });

// Splitting gives each command its own chunk, so none pays for another's libraries.
await build({ ...BUNDLE_OPTIONS, outdir, splitting: true, logLevel: 'warning' });
