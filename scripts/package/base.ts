import * as z from 'zod';
import { explain } from '../../apis/rules';
import { crane } from './crane';
import { type Descriptor, Layout, MEDIA_TYPES } from './layout';

const DOCKER_LAYER = 'application/vnd.docker.image.rootfs.diff.tar.gzip';

const blob = z.object({
  mediaType: z.string().transform((type) => (type === DOCKER_LAYER ? MEDIA_TYPES.layer : type)),
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  size: z.int(),
});
const manifest = z.object({ config: blob, layers: z.array(blob) });
const config = z.object({
  os: z.string(),
  architecture: z.string(),
  config: z.object({ Env: z.array(z.string()).nullish() }).nullish(),
  rootfs: z.object({ diff_ids: z.array(z.string()) }),
});

/** What we keep of a base image. Its user, entrypoint, arguments and labels are all replaced. */
export interface Base {
  layout: Layout;
  architecture: string;
  layers: Descriptor[];
  diffIds: string[];
  env: string[];
}

export async function pullBase(image: string, architecture: string, folder: string): Promise<Base> {
  await crane('pull', '--format=oci', `--platform=linux/${architecture}`, image, folder);
  const layout = new Layout(folder);
  const read = <T>(schema: z.ZodType<T>, descriptor: Descriptor): T => {
    const { data, error } = schema.safeParse(layout.readJson(descriptor));
    if (error) throw new Error(`"${image}" is not a container image: ${explain(error)}`);
    return data;
  };
  const { config: configBlob, layers } = read(manifest, layout.root);
  const found = read(config, configBlob);
  // An image with one platform is pulled whichever was asked for.
  if (found.os !== 'linux' || found.architecture !== architecture) {
    throw new Error(
      `"${image}" is for ${found.os}/${found.architecture}, not linux/${architecture}: ` +
        'choose another --base-image or other --architectures',
    );
  }
  return { layout, architecture, layers, diffIds: found.rootfs.diff_ids, env: found.config?.Env ?? [] };
}
