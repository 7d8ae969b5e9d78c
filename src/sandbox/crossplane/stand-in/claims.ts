import { randomBytes } from 'node:crypto';
import { CLAIM_NAME, CLAIM_NAMESPACE } from '../../../../apis/names';
import { messageOf } from '../../../observability/errors';
import type { Informer } from '../../../provider/kube/informer';
import { isDeleting, type ObjectRef } from '../../../provider/kube/objects';
import { isOfType } from '../../clusters/kinds';
import { type Condition, conditionOf } from '../../clusters/manifests';
import { type Claim, type Composite } from '../api';
import type { Change } from './cache';
import { Queue } from './queue';
import type { Services } from './services';
import {
  AVAILABLE,
  DELETING,
  isPaused,
  RECONCILE_PAUSED,
  stamped,
  SYNCED,
  unsynced,
  withFinalizer,
  Writer,
} from './status';

const FINALIZER = 'finalizer.apiextensions.crossplane.io';
const MANAGER = 'apiextensions.crossplane.io/claim';
const MAX_PREFIX_LENGTH = 58;
const WAITING: Condition = {
  type: 'Ready',
  status: 'False',
  reason: 'Waiting',
  message: 'Claim is waiting for composite resource to become Ready',
};

/** Copies each claim of one XRD to a composite, and the composite's status back. */
export class ClaimController {
  readonly #queue: Queue;
  readonly #writer: Writer<Claim>;

  constructor(
    private readonly services: Services,
    private readonly claims: Informer<Claim>,
    private readonly composites: Informer<Composite>,
  ) {
    this.#queue = new Queue((ref) => this.#reconcile(ref).then(() => undefined), services.logError);
    this.#writer = new Writer(services.client, claims);
    services.cache.on('change', this.#onChange);
    for (const { metadata } of claims.all()) this.#queue.add(metadata);
  }

  stop(): void {
    this.services.cache.off('change', this.#onChange);
    this.#queue.stop();
  }

  readonly #onChange = ({ object }: Change): void => {
    if (isOfType(object, this.claims.type)) this.#queue.add(object.metadata);
    const claimRef = isOfType(object, this.composites.type) && (object as Composite).spec.claimRef;
    if (claimRef) this.#queue.add(claimRef);
  };

  async #reconcile(ref: ObjectRef): Promise<unknown> {
    const found = this.claims.get(ref);
    if (!found) return undefined;
    if (isPaused(found)) return this.#writer.setStatus(found, stamped(found, RECONCILE_PAUSED));
    if (isDeleting(found)) return this.#delete(found);

    const claim = await this.#bind(found);
    const composite = await this.#applyComposite(claim).catch(async (cause: unknown) => {
      const error = new Error('cannot bind and sync claim with composite resource: cannot apply composite resource', {
        cause,
      });
      this.services.recorder.record(claim, {
        type: 'Warning',
        reason: 'BindCompositeResource',
        message: messageOf(error),
      });
      await this.#writer.setStatus(claim, stamped(claim, unsynced(error)));
      throw error;
    });

    const { conditions, connectionDetails, claimConditionTypes = [], ...fields } = composite.status ?? {};
    const targeted = claimConditionTypes.flatMap((type) => conditionOf(composite, type) ?? []);
    const ready = conditionOf(composite, 'Ready')?.status === 'True' ? AVAILABLE : WAITING;
    return this.#writer.setStatus(claim, stamped(claim, SYNCED, ...targeted, ready), fields);
  }

  /** The claim records its composite's name before that exists, so that a retry never makes a second one. */
  #bind(claim: Claim): Promise<Claim> {
    const { metadata, spec } = claim;
    const { apiVersion, kind } = this.composites.type;
    const name = `${metadata.name}-`.slice(0, MAX_PREFIX_LENGTH) + randomBytes(3).toString('hex').slice(1);
    const resourceRef = spec.resourceRef ?? { apiVersion, kind, name };
    const compositionRef = spec.compositionRef ?? this.composites.get(resourceRef)?.spec.compositionRef;
    return this.#writer.update(claim, {
      ...claim,
      metadata: { ...metadata, finalizers: withFinalizer(claim, FINALIZER) },
      spec: { ...spec, resourceRef, compositionRef },
    });
  }

  async #applyComposite({ metadata: { name, namespace = '', labels, annotations }, spec }: Claim): Promise<Composite> {
    const { resourceRef, compositeDeletePolicy, writeConnectionSecretToRef, compositionRevisionRef, ...copied } = spec;
    const { apiVersion, kind } = this.claims.type;
    const composite = {
      metadata: {
        name: resourceRef?.name ?? '',
        labels: { ...unreserved(labels), [CLAIM_NAME]: name, [CLAIM_NAMESPACE]: namespace },
        annotations: unreserved(annotations),
      },
      spec: { ...copied, claimRef: { apiVersion, kind, name, namespace } },
    };
    return this.composites.remember(await this.services.client.apply(this.composites.type, composite, MANAGER));
  }

  async #delete(claim: Claim): Promise<unknown> {
    const { resourceRef, compositeDeletePolicy } = claim.spec;
    const composite = resourceRef && this.composites.get(resourceRef);
    const propagationPolicy = compositeDeletePolicy === 'Foreground' ? 'Foreground' : 'Background';
    if (composite && !isDeleting(composite)) {
      await this.services.client.delete(this.composites.type, composite.metadata, { propagationPolicy });
    }
    if (composite && propagationPolicy === 'Foreground') return this.#writer.setStatus(claim, stamped(claim, DELETING));
    return this.#writer.dropFinalizer(claim, FINALIZER);
  }
}

/** Leaves out the labels or annotations that belong to Kubernetes. */
function unreserved(entries: Record<string, string> = {}): Record<string, string> | undefined {
  const kept = Object.entries(entries).filter(([key]) => !/^[^/]*(kubernetes|k8s)\.io(\/|$)/.test(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
