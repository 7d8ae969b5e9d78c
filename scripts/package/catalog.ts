import { toYaml } from '../../src/cli/yaml';
import { readManifests } from '../../src/sandbox/clusters/manifests';
import { packagePath } from '../../src/sandbox/package-root';

export interface Package {
  name: string;
  /** The folders that hold its meta file and contents. */
  folders: string[];
  /** What its image runs. A Configuration runs nothing. */
  command?: string;
}

export interface Release {
  /** A host, perhaps with a path. */
  registry: string;
  tag: string;
}

const FUNCTION: Package = { name: 'function-tfagents', folders: ['apis/function'], command: 'function' };

/** Dependencies come first, so that no Configuration is pushed before what it needs. */
export const PACKAGES: Package[] = [
  { name: 'provider-tfagents', folders: ['package', 'package/crds'], command: 'provider' },
  FUNCTION,
  { name: 'configuration-tfagents', folders: ['apis/cluster'] },
  { name: 'configuration-tfagents-namespaced', folders: ['apis/namespaced'] },
];

/** What the meta files and Compositions say before a release is filled in. */
export const PLACEHOLDER: Release = { registry: 'registry.example.com', tag: 'v0.0.0' };

export function repositoryOf({ name }: Package, { registry }: Release): string {
  return `${registry}/crossplane-contrib/${name}`;
}

/** The name under which Crossplane installs a dependency: its repository's path as a DNS label. */
export function installedName(item: Package, release: Release): string {
  const path = repositoryOf(item, release).replace(/^[^/]+\//, '');
  return path.slice(0, 63).replaceAll('_', '').replace(/[./]/g, '-').replace(/-+$/, '');
}

/** The stream that Crossplane reads: the meta object, then the contents. */
export function packageYaml({ folders }: Package, release: Release): string {
  const objects = folders.flatMap((folder) => readManifests(packagePath(folder)));
  const isMeta = ({ apiVersion = '' }): boolean => apiVersion.startsWith('meta.pkg.crossplane.io/');
  const replacements = new Map<unknown, string>([
    ...PACKAGES.map((item) => [repositoryOf(item, PLACEHOLDER), repositoryOf(item, release)] as const),
    [`>=${PLACEHOLDER.tag}`, `>=${release.tag}`],
    // A path in the registry changes the function's name, and the Compositions must follow.
    [installedName(FUNCTION, PLACEHOLDER), installedName(FUNCTION, release)],
  ]);
  const ordered = [...objects.filter(isMeta), ...objects.filter((object) => !isMeta(object))];
  const filledIn = JSON.stringify(ordered, (_key, value: unknown) => replacements.get(value) ?? value);
  return toYaml(...(JSON.parse(filledIn) as object[]));
}
