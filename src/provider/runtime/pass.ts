import { isDeepStrictEqual } from 'node:util';
import { CLAIM_NAMESPACE } from '../../../apis/names';
import type { Connection } from '../config/connections';
import { hasStatus, type KubeClient } from '../kube/client';
import type { Informer } from '../kube/informer';
import { isDeleting } from '../kube/objects';
import { ANNOTATION } from '../marks';
import { type Verdict, withVerdicts } from './conditions';
import type { ConnectionSecrets } from './connection-secrets';
import { StepError } from './errors';
import type { Events } from './events';
import type { Pass, Report } from './kind';
import { type Managed, type ManagedStatus, uidOf } from './managed';

export const FINALIZER = 'finalizer.managedresource.crossplane.io';
const RESOLVER = 'managed.crossplane.io/api-simple-reference-resolver';

interface Tools<Parameters, Observed> {
  client: KubeClient;
  informer: Informer<Managed<Parameters, Observed>>;
  secrets: ConnectionSecrets;
  events: Events;
}

/** The writes that one pass makes to its own resource. */
export class ResourcePass<Parameters extends { fleetId?: string }, Observed extends object> implements Pass<
  Parameters,
  Observed
> {
  connection!: Connection;
  revisitMs = Infinity;
  /** What the pass set out to reconcile. Its own writes may bring back a later spec. */
  generation: number | undefined;
  #atProvider: Observed | undefined;
  readonly #verdicts: Verdict[] = [];

  constructor(
    public resource: Managed<Parameters, Observed>,
    readonly full: boolean,
    private readonly tools: Tools<Parameters, Observed>,
  ) {
    this.generation = resource.metadata.generation;
    this.#atProvider = resource.status?.atProvider;
  }

  get events(): Events {
    return this.tools.events;
  }

  get finalized(): boolean {
    return this.resource.metadata.finalizers?.includes(FINALIZER) ?? false;
  }

  report({ atProvider, verdicts = [] }: Report<Observed> = {}): void {
    if (atProvider) this.#atProvider = { ...this.#atProvider, ...atProvider };
    this.#verdicts.push(...verdicts);
  }

  revisit(delayMs: number): void {
    this.revisitMs = Math.min(this.revisitMs, delayMs);
  }

  async annotate(annotations: Record<string, string | null>): Promise<void> {
    const current = this.resource.metadata.annotations;
    if (Object.entries(annotations).every(([key, value]) => (current?.[key] ?? null) === value)) return;
    await this.#patchMetadata({ uid: uidOf(this.resource), annotations });
  }

  async publish(details: Record<string, string>): Promise<void> {
    if (isDeleting(this.resource)) return;
    const repaired = await this.tools.secrets.publish(this.resource, details).catch((cause: unknown) => {
      if (hasStatus(cause, 409)) throw cause;
      throw new StepError('CannotPublishConnectionDetails', 'cannot publish connection details', cause);
    });
    if (repaired) this.events.normal('PublishedConnectionDetails', `Wrote the connection Secret`);
  }

  /** The version is a precondition, so a pass that began from a stale copy stops here, before it creates anything. */
  async setFinalizer(present: boolean, annotations?: Record<string, string>): Promise<void> {
    if (present === this.finalized && !annotations) return;
    const { resourceVersion, finalizers = [], labels } = this.resource.metadata;
    const tenant = labels?.[CLAIM_NAMESPACE];
    if (present && tenant) annotations = { ...annotations, [ANNOTATION.tenant]: tenant };
    const others = finalizers.filter((name) => name !== FINALIZER);
    await this.#patchMetadata({ resourceVersion, annotations, finalizers: present ? [...others, FINALIZER] : others });
  }

  async saveResolved(forProvider: Partial<Parameters>): Promise<void> {
    const { client, informer } = this.tools;
    const { name, namespace, uid } = this.resource.metadata;
    const patch = { metadata: { name, namespace, uid }, spec: { forProvider } } as Managed<Parameters, Observed>;
    this.resource = informer.remember(await client.apply(informer.type, patch, RESOLVER));
    this.generation = this.resource.metadata.generation;
  }

  /** Writes only if something differs. */
  async saveStatus(fields: ManagedStatus<Observed>): Promise<void> {
    const { client, informer } = this.tools;
    const { metadata, status: before } = this.resource;
    const conditions = withVerdicts(before?.conditions ?? [], this.#verdicts, this.generation);
    // The round trip drops undefined fields, as the API server's copy has.
    const status: unknown = JSON.parse(
      JSON.stringify({ ...before, ...fields, atProvider: this.#atProvider, conditions }),
    );
    if (isDeepStrictEqual(status, before)) return;
    const change = { expect: { '/metadata/uid': metadata.uid }, values: { '/status': status }, subresource: 'status' };
    this.resource = informer.remember(await client.set(informer.type, metadata, change));
  }

  async #patchMetadata(metadata: object): Promise<void> {
    const { client, informer } = this.tools;
    this.resource = informer.remember(await client.patch(informer.type, this.resource.metadata, { metadata }));
  }
}
