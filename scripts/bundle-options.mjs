/** @type {import('esbuild').BuildOptions} */
export const BUNDLE_OPTIONS = {
  entryPoints: { tfagents: 'src/cli/main.ts' },
  bundle: true,
  minify: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // Bundled CommonJS libraries call require for Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
};
