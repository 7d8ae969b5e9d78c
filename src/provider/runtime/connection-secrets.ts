import { describe, type KubeClient } from '../kube/client';
import { Informer } from '../kube/informer';
import { encodeSecretData, type Secret, secrets, secretText } from '../kube/objects';
import { LABEL, MANAGED_BY, selectorOf } from '../marks';
import { type Managed, mayUse, uidOf } from './managed';
import { controlledBy, controllerOf } from './references';

const TYPE = 'connection.crossplane.io/v1alpha1';
const LABELS = { ...MANAGED_BY, [LABEL.role]: 'connection' };

/** Writes connection Secrets, and watches them so that one that is edited or deleted comes back at once. */
export class ConnectionSecrets {
  readonly informer: Informer<Secret>;

  constructor(
    private readonly client: KubeClient,
    onChange: (ownerUid: string) => void,
  ) {
    this.informer = new Informer(client, secrets, {
      labelSelector: selectorOf(LABELS),
      onChange: (_current, previous) => previous && onChange(controllerOf(previous) ?? ''),
    });
  }

  /** What the resource last published under this key. */
  published(resource: Managed, key: string): string | undefined {
    return secretText(
      this.informer.all().find((secret) => controllerOf(secret) === uidOf(resource)),
      key,
    );
  }

  /** Returns whether it had to write. Keys that are left out stay as they are. */
  async publish(resource: Managed, details: Record<string, string>): Promise<boolean> {
    const wanted = resource.spec.writeConnectionSecretToRef;
    if (!wanted) return false;
    const ref = { name: wanted.name, namespace: resource.metadata.namespace ?? wanted.namespace };
    if (!mayUse(resource, ref.namespace ?? ''))
      throw new Error(`${describe(secrets, ref)} is outside the claim's namespace`);

    const data = encodeSecretData(details);
    const metadata = { ...ref, labels: LABELS, ownerReferences: controlledBy(resource) };
    const cached = this.informer.get(ref);
    const existing = cached ?? (await this.client.get(secrets, ref));
    if (!existing) {
      this.informer.remember(await this.client.create(secrets, { metadata, type: TYPE, data }));
      return true;
    }
    const controller = controllerOf(existing);
    if (controller ? controller !== uidOf(resource) : existing.type !== TYPE) {
      throw new Error(`${describe(secrets, ref)} exists and belongs to something else`);
    }
    if (cached && controller && Object.entries(data).every(([key, value]) => cached.data?.[key] === value))
      return false;
    const { resourceVersion } = existing.metadata;
    this.informer.remember(await this.client.patch(secrets, ref, { metadata: { ...metadata, resourceVersion }, data }));
    return true;
  }
}
