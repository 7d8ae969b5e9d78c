import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import project from '../package.json' with { type: 'json' };
import { messageOf } from '../src/observability/errors';
import { type Base, pullBase } from './package/base';
import { PACKAGES, type Release, repositoryOf } from './package/catalog';
import { crane } from './package/crane';
import { writePackage } from './package/image';

interface Options extends Release {
  baseImage: string;
  node: string;
  architectures: string;
  out: string;
  push?: boolean;
}

/** Crossplane 2 takes a name without a dot or port for a repository, and then refuses it for lacking a registry. */
const REGISTRY = /^[a-z0-9-]+((\.[a-z0-9-]+)+(:[0-9]+)?|:[0-9]+)(\/[a-z0-9]+([._-]+[a-z0-9]+)*)*$/;
/** Crossplane resolves dependencies among semantic versions only. */
const TAG = /^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$/;
/** An index must hold amd64, which is the image that Crossplane reads. */
const ARCHITECTURES = /^(amd64(,[a-z0-9]+)*|([a-z0-9]+,)+amd64(,[a-z0-9]+)*|[a-z0-9]+)$/;

function matching(pattern: RegExp, hint: string): (value: string) => string {
  return (value) => {
    const trimmed = value.trim().replace(/\/+$/, '');
    if (!pattern.test(trimmed)) throw new InvalidArgumentError(hint);
    return trimmed;
  };
}

const options = new Command('npm run package --')
  .description('Builds the Provider, the Function and both Configurations as OCI images.')
  .requiredOption(
    '--registry <host>',
    'where the packages will live; the Configurations name their dependencies by it',
    matching(REGISTRY, 'Give a host, and perhaps a path, like registry.example.com/platform.'),
  )
  .option('--tag <version>', 'their version', matching(TAG, 'Give a version like v1.2.3.'), `v${project.version}`)
  .option('--base-image <image>', 'an image that holds Node', 'node:24-slim')
  .option('--node <path>', "Node's path in that image, if it is not on PATH", 'node')
  .option(
    '--architectures <list>',
    'what to build for',
    matching(ARCHITECTURES, 'Give one architecture, or a list that includes amd64, like amd64,arm64.'),
    'amd64,arm64',
  )
  .option('--out <folder>', 'where to write one OCI layout for each package', 'build/packages')
  .option('--push', 'also push them')
  .parse()
  .opts<Options>();

const scratch = mkdtempSync(join(tmpdir(), 'tfagents-base-'));
try {
  // Resolved once, so that a tag that moves meanwhile cannot give the architectures different bases.
  const baseImage = `${options.baseImage.replace(/@.*/, '')}@${await crane('digest', options.baseImage)}`;
  console.error(`Building on ${baseImage}`);
  const bases: Base[] = [];
  for (const architecture of new Set(options.architectures.split(','))) {
    bases.push(await pullBase(baseImage, architecture, join(scratch, architecture)));
  }
  for (const item of PACKAGES) {
    const layout = await writePackage(item, options, { bases, node: options.node }, join(options.out, item.name));
    const image = `${repositoryOf(item, options)}:${options.tag}`;
    if (options.push) await crane('push', layout.folder, image);
    console.log(`${image}@${layout.root.digest}`);
  }
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
