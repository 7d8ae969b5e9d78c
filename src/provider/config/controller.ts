import { isDeepStrictEqual } from 'node:util';
import { firstFew, messageOf } from '../../observability/errors';
import type { Logger } from '../../observability/log';
import { hasStatus, type KubeClient } from '../kube/client';
import { isDeleting, keyOf } from '../kube/objects';
import { withVerdicts } from '../runtime/conditions';
import type { Recorder } from '../runtime/events';
import type { Managed } from '../runtime/managed';
import { WorkQueue } from '../runtime/queue';
import type { Config, Configs } from './configs';
import type { Credentials } from './credentials';

const FINALIZER = 'in-use.crossplane.io';

interface Services {
  client: KubeClient;
  configs: Configs;
  credentials: Credentials;
  recorder: Recorder;
  log: Logger;
  usersOf: (configKey: string) => Managed[];
}

/** Keeps a config for as long as any resource names it. Usages cannot tell: garbage collection takes them first. */
export class ConfigController {
  readonly queue = new WorkQueue((key) => this.#visit(key));

  constructor(private readonly services: Services) {}

  async #visit(key: string): Promise<void> {
    const config = this.services.configs.get(key);
    try {
      if (config) await this.#reconcile(config, this.services.usersOf(key));
    } catch (error) {
      if (!hasStatus(error, 404, 409))
        this.services.log.warn('Cannot update a config', { name: key, error: messageOf(error) });
      this.queue.retry(key);
    }
  }

  async #reconcile(config: Config, users: Managed[]): Promise<void> {
    const { credentials, recorder } = this.services;
    if (users.length === 0) await credentials.drop(config);
    const { resourceVersion, finalizers = [], generation } = config.metadata;
    const setFinalizers = (list: string[]): Promise<void> =>
      this.#patch(config, { metadata: { resourceVersion, finalizers: list } });
    const held = finalizers.includes(FINALIZER);
    if (isDeleting(config) && users.length === 0) {
      return held ? setFinalizers(finalizers.filter((name) => name !== FINALIZER)) : undefined;
    }
    if (!held && !isDeleting(config)) await setFinalizers([...finalizers, FINALIZER]);
    if (users.length > 0) await credentials.saveCopy(config);

    let conditions = config.status?.conditions;
    if (isDeleting(config)) {
      const message = `still used by ${firstFew(users.map(({ kind, metadata }) => `${kind} "${keyOf(metadata)}"`))}`;
      conditions = withVerdicts(
        conditions ?? [],
        [{ type: 'Terminating', holds: true, reason: 'InUse', message }],
        generation,
      );
      recorder.about(config).warn('UsageAccounting', 'Blocking deletion while resources use it');
    }
    if (users.length !== config.status?.users || !isDeepStrictEqual(conditions, config.status.conditions)) {
      await this.#patch(config, { status: { users: users.length, conditions } }, 'status');
    }
  }

  async #patch(config: Config, patch: object, subresource?: string): Promise<void> {
    const informer = this.services.configs.informerOf(config);
    informer?.remember(await this.services.client.patch(informer.type, config.metadata, patch, subresource));
  }
}
