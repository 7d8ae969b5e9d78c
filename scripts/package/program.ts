import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { packagePath } from '../../src/sandbox/package-root';
import { BUNDLE_OPTIONS } from '../bundle-options.mjs';
import type { Files } from './layer';

export const PROGRAM_PATH = 'app/tfagents.js';

const COMMANDS = ['provider', 'function', 'sandbox', 'status', 'migrate', 'cluster-access'];

/** All that an image adds to its base to run one command. */
export async function programFiles(command: string): Promise<Files> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: packagePath(),
    ...BUNDLE_OPTIONS,
    plugins: [onlyCommand(command)],
    metafile: true,
    write: false,
    logLevel: 'silent',
  });
  const sources = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const leak = sources.find((source) => source.startsWith('src/sandbox/'));
  if (leak) throw new Error(`the ${command} image would hold ${leak}: a command must import the sandbox lazily`);

  return new Map([
    [PROGRAM_PATH, Buffer.concat(outputFiles.map(({ contents }) => contents))],
    ['app/package.json', Buffer.from('{"type":"module"}\n')],
    ['app/LICENSE', readFileSync(packagePath('LICENSE'))],
    ...notices(sources),
  ]);
}

/** A command's file only declares flags, so cutting its lazy imports leaves its code and libraries out. */
function onlyCommand(command: string): Plugin {
  const others = COMMANDS.filter((name) => name !== command).map((name) => packagePath('src', 'cli', `${name}.ts`));
  return {
    name: 'only-command',
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, ({ kind, importer }) =>
        kind === 'dynamic-import' && others.includes(importer)
          ? { path: basename(importer), namespace: 'left-out' }
          : undefined,
      );
      bundler.onLoad({ filter: /./, namespace: 'left-out' }, () => ({
        contents: `throw new Error('this image runs only "tfagents ${command}"');`,
      }));
    },
  };
}

/** Each bundled library's licence, and its `package.json`, by which vulnerability scanners know it. */
function notices(sources: string[]): [string, Buffer][] {
  const libraries = new Set(sources.flatMap((source) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(source)?.[0] ?? []));
  return [...libraries].flatMap((library) =>
    readdirSync(packagePath(library))
      .filter((name) => /^(package\.json$|licen[cs]e|notice)/i.test(name))
      .map((name): [string, Buffer] => [
        `app/bundled/${library.slice(library.indexOf('node_modules/'))}/${name}`,
        readFileSync(join(packagePath(library), name)),
      ]),
  );
}
