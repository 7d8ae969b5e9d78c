import { isDeepStrictEqual } from 'node:util';
import type { SecretKeyRef } from '../../../apis/provider-config';
import { shortHash } from '../hash';
import { describe } from '../kube/client';
import { Informer } from '../kube/informer';
import { keyOf, type ObjectRef, type Secret, secrets, secretText } from '../kube/objects';
import { LABEL, MANAGED_BY, selectorOf } from '../marks';
import type { Home } from '../runtime/home';
import { uidOf } from '../runtime/managed';
import { Shared } from '../runtime/shared';
import { type Config, configKey, secretRefsOf } from './configs';

const LABELS = { ...MANAGED_BY, [LABEL.role]: 'credentials' };

/**
 * The Secrets that configs name, each watched by itself so that we read no others.
 * A config in use also has a copy of them in our namespace: deleting a namespace or an Argo CD application takes the
 * originals at once, while the drain that follows can last a day.
 */
export class Credentials {
  readonly copies: Informer<Secret>;
  readonly #watched = new Shared<Informer<Secret>>((informer) => informer.stop());

  constructor(
    private readonly home: Home,
    private readonly onChange: (configKey: string, secretKey: string) => void,
  ) {
    this.copies = new Informer(home.client, secrets, { namespace: home.namespace, labelSelector: selectorOf(LABELS) });
  }

  /** The value without surrounding white space. `draining` lets the copy stand in for a Secret that is gone. */
  async read(config: Config, ref: SecretKeyRef, draining: boolean): Promise<string> {
    const { secret, where } = await this.#original(config, ref);
    const copied = draining && !secret ? secretText(this.copies.get(this.#copyRef(config)), copyKey(ref)) : undefined;
    const value = copied ?? secretText(secret, ref.key);
    if (value?.trim()) return value.trim();
    const problem = !secret ? 'does not exist' : `has ${value === undefined ? 'no' : 'nothing in'} key "${ref.key}"`;
    throw new Error(`${describe(secrets, where)} ${problem}`);
  }

  async saveCopy(config: Config): Promise<void> {
    const ref = this.#copyRef(config);
    const copy = this.copies.get(ref);
    const data: Record<string, string> = {};
    for (const source of secretRefsOf(config)) {
      const original = await this.#original(config, source).catch(() => undefined);
      const value = original?.secret?.data?.[source.key] ?? copy?.data?.[copyKey(source)];
      if (value) data[copyKey(source)] = value;
    }
    const named = secretRefsOf(config).map((source) => slotOf(config, source));
    this.#watched.release(configKey(config), (slot) => !named.includes(slot));
    if (isDeepStrictEqual(data, copy?.data ?? {})) return;
    const wanted = { metadata: { ...ref, labels: LABELS }, data };
    this.copies.remember(
      await (copy ? this.home.client.replace(secrets, wanted) : this.home.client.create(secrets, wanted)),
    );
  }

  unwatch(config: Config): void {
    this.#watched.release(configKey(config));
  }

  /** For a config that nothing uses. */
  async drop(config: Config): Promise<void> {
    this.unwatch(config);
    if (this.copies.get(this.#copyRef(config))) await this.home.client.delete(secrets, this.#copyRef(config));
  }

  async #original(config: Config, ref: SecretKeyRef): Promise<{ secret?: Secret; where: ObjectRef }> {
    const own = config.metadata.namespace;
    const where = { name: ref.name, namespace: ref.namespace ?? own };
    if (!where.namespace) throw new Error(`the reference to Secret "${ref.name}" needs a namespace`);
    if (own && where.namespace !== own)
      throw new Error(`${describe(secrets, where)} is outside the config's namespace`);

    const key = slotOf(config, ref);
    const informer = this.#watched.hold(configKey(config), key, () => this.#watch(key, where), key);
    await informer.attempted;
    const secret = informer.get(where);
    if (!secret && informer.error)
      throw new Error(`cannot read ${describe(secrets, where)}`, { cause: informer.error });
    return { secret, where };
  }

  #watch(key: string, { name, namespace }: ObjectRef): Informer<Secret> {
    return new Informer(this.home.client, secrets, {
      namespace,
      fieldSelector: `metadata.name=${name}`,
      trim: ({ metadata: { annotations, ...metadata }, data }) => ({ metadata, data }),
      onChange: (current, previous) => {
        if (!isDeepStrictEqual(current?.data, previous?.data))
          for (const user of this.#watched.usersOf(key)) this.onChange(user, key);
      },
    });
  }

  #copyRef(config: Config): ObjectRef {
    return { name: `tfagents-credentials-${uidOf(config)}`, namespace: this.home.namespace };
  }
}

/** Whether the Secret holds the config's API token or CA bundle. */
export function reachesHcpWith(config: Config | undefined, secretKey: string): boolean {
  const refs = [config?.spec.credentials.secretRef, config?.spec.caBundleSecretRef];
  return refs.some((ref) => config && ref && slotOf(config, ref) === secretKey);
}

function slotOf(config: Config, { name, namespace = config.metadata.namespace }: SecretKeyRef): string {
  return keyOf({ name, namespace });
}

function copyKey(ref: SecretKeyRef): string {
  return shortHash(ref, 16);
}
