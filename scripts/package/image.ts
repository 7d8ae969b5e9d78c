import type { Base } from './base';
import { type Package, packageYaml, type Release } from './catalog';
import { archive, compress, type Files } from './layer';
import { type Descriptor, digestOf, indexOf, Layout, MEDIA_TYPES } from './layout';
import { PROGRAM_PATH, programFiles } from './program';

/** The user and group that Crossplane gives a package's Pod. */
const USER = '2000:2000';

export interface Runtime {
  bases: Base[];
  /** Node's name on the base image's `PATH`, or its path there. */
  node: string;
}

interface Layer {
  descriptor: Descriptor;
  diffId: string;
}

/** Writes one package as an OCI layout. No time and no machine's detail enters it, so its digest can be reproduced. */
export async function writePackage(item: Package, release: Release, runtime: Runtime, folder: string): Promise<Layout> {
  const layout = Layout.empty(folder);
  const contents = addLayer(layout, new Map([['package.yaml', Buffer.from(packageYaml(item, release))]]));
  // With this mark Crossplane reads one small layer, and not the whole image.
  contents.descriptor.annotations = { 'io.crossplane.xpkg': 'base' };
  const Labels = {
    'org.opencontainers.image.title': item.name,
    'org.opencontainers.image.version': release.tag,
    'org.opencontainers.image.licenses': 'Apache-2.0',
  };
  if (!item.command) {
    layout.root = addImage(layout, undefined, [contents], { Labels });
    return layout;
  }

  const program = addLayer(layout, await programFiles(item.command));
  // The command is part of the entrypoint, since a DeploymentRuntimeConfig's `args` would replace a `Cmd`.
  const settings = { User: USER, Entrypoint: [runtime.node, `/${PROGRAM_PATH}`, item.command], Labels };
  const images = runtime.bases.map((base) =>
    addImage(layout, base, [program, contents], { ...settings, Env: base.env }),
  );
  // Crossplane takes linux/amd64 from an index, so a lone architecture must not be in one.
  layout.root = images.length === 1 && images[0] ? images[0] : layout.addJson(MEDIA_TYPES.index, indexOf(images));
  return layout;
}

function addLayer(layout: Layout, files: Files): Layer {
  const tar = archive(files);
  return { descriptor: layout.add(MEDIA_TYPES.layer, compress(tar)), diffId: digestOf(tar) };
}

function addImage(layout: Layout, base: Base | undefined, layers: Layer[], config: object): Descriptor {
  base?.layers.forEach((layer) => layout.copyFrom(base.layout, layer));
  const platform = { os: 'linux', architecture: base?.architecture ?? 'amd64' };
  const rootfs = { type: 'layers', diff_ids: [...(base?.diffIds ?? []), ...layers.map(({ diffId }) => diffId)] };
  const manifest = layout.addJson(MEDIA_TYPES.manifest, {
    schemaVersion: 2,
    mediaType: MEDIA_TYPES.manifest,
    config: layout.addJson(MEDIA_TYPES.config, { ...platform, config, rootfs }),
    layers: [...(base?.layers ?? []), ...layers.map(({ descriptor }) => descriptor)],
  });
  return { ...manifest, platform };
}
