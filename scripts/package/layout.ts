import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const MEDIA_TYPES = {
  index: 'application/vnd.oci.image.index.v1+json',
  manifest: 'application/vnd.oci.image.manifest.v1+json',
  config: 'application/vnd.oci.image.config.v1+json',
  layer: 'application/vnd.oci.image.layer.v1.tar+gzip',
};

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
  annotations?: Record<string, string>;
  platform?: { os: string; architecture: string };
}

export function digestOf(content: Buffer): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`;
}

/** A folder in the OCI image layout, which crane, skopeo and oras all read. */
export class Layout {
  constructor(readonly folder: string) {}

  static empty(folder: string): Layout {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(join(folder, 'blobs', 'sha256'), { recursive: true });
    writeFileSync(join(folder, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
    return new Layout(folder);
  }

  add(mediaType: string, content: Buffer): Descriptor {
    const descriptor = { mediaType, digest: digestOf(content), size: content.length };
    writeFileSync(this.#pathOf(descriptor), content);
    return descriptor;
  }

  addJson(mediaType: string, document: object): Descriptor {
    return this.add(mediaType, Buffer.from(JSON.stringify(document)));
  }

  copyFrom(source: Layout, blob: Descriptor): void {
    copyFileSync(source.#pathOf(blob), this.#pathOf(blob));
  }

  readJson(blob: Descriptor): unknown {
    return JSON.parse(readFileSync(this.#pathOf(blob), 'utf8'));
  }

  /** The one image or index that the folder holds. */
  get root(): Descriptor {
    const index = readFileSync(join(this.folder, 'index.json'), 'utf8');
    return (JSON.parse(index) as { manifests: [Descriptor] }).manifests[0];
  }

  set root(descriptor: Descriptor) {
    writeFileSync(join(this.folder, 'index.json'), JSON.stringify(indexOf([descriptor])));
  }

  #pathOf({ digest }: Descriptor): string {
    return join(this.folder, 'blobs', ...digest.split(':'));
  }
}

export function indexOf(manifests: Descriptor[]): object {
  return { schemaVersion: 2, mediaType: MEDIA_TYPES.index, manifests };
}
