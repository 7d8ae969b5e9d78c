import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../observability/errors';
import { hasStatus } from '../../../provider/kube/client';
import type { Informer } from '../../../provider/kube/informer';
import { isDeleting, keyOf, type ObjectRef } from '../../../provider/kube/objects';
import { isOfType, type Manifest } from '../../clusters/kinds';
import { type Condition, conditionsOf } from '../../clusters/manifests';
import {
  type Composite,
  COMPOSITE_LABEL,
  type Composition,
  compositions,
  type Definition,
  type Machinery,
  machineryOf,
  type Status,
} from '../api';
import type { State } from '../protocol';
import { Breaker } from './breaker';
import type { Change } from './cache';
import { Composed, controllerOf, type Observed, referencesTo } from './composed';
import { isLegacy } from './crds';
import { COMPOSE_REASON, isSystemCondition, type Outcome, runPipeline } from './pipeline';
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

const FINALIZER = 'composite.apiextensions.crossplane.io';
const MANAGER = 'apiextensions.crossplane.io/composite';
const FATAL_ERROR = {
  status: 'Unknown',
  reason: 'FatalError',
  message: 'A fatal error occurred before the status of this condition could be determined.',
};

/** Composes the composites of one XRD. */
export class CompositeController {
  readonly #queue: Queue;
  readonly #writer: Writer<Composite>;
  /** By UID. */
  readonly #memory = new Map<string | undefined, { breaker: Breaker; composed: Composed }>();

  constructor(
    private readonly services: Services,
    private readonly informer: Informer<Composite>,
    private readonly definition: Definition,
  ) {
    this.#queue = new Queue((ref) => this.#reconcile(ref), services.logError);
    this.#writer = new Writer(services.client, informer);
    services.cache.on('change', this.#onChange);
    this.#reconcileAll();
  }

  stop(): void {
    this.services.cache.off('change', this.#onChange);
    this.#queue.stop();
  }

  #reconcileAll(): void {
    for (const { metadata } of this.informer.all()) this.#queue.add(metadata);
  }

  readonly #onChange = ({ object, updated }: Change): void => {
    if (isOfType(object, compositions)) return this.#reconcileAll();
    const { type } = this.informer;
    const owner = controllerOf(object);
    const namespace = this.definition.spec.scope === 'Namespaced' ? object.metadata.namespace : undefined;
    const name = isOfType(object, type) ? object.metadata.name : owner && isOfType(owner, type) && owner.name;
    const composite = name ? this.informer.get({ name, namespace }) : undefined;
    if (!composite) return;

    const { breaker } = this.#memoryOf(composite);
    const admit = (): boolean => isDeleting(object) || breaker.admit(`${object.kind}/${keyOf(object.metadata)}`);
    const verdicts = updated ? [admit(), admit()] : [admit()];
    if (verdicts.includes(true)) this.#queue.add(composite.metadata);
  };

  #memoryOf({ metadata: { uid } }: Composite): { breaker: Breaker; composed: Composed } {
    const memory = this.#memory.get(uid) ?? { breaker: new Breaker(), composed: new Composed(this.services) };
    this.#memory.set(uid, memory);
    return memory;
  }

  async #reconcile(ref: ObjectRef): Promise<number | undefined> {
    let composite = this.informer.get(ref);
    if (!composite) return undefined;
    const responsive = responsiveness(this.#memoryOf(composite).breaker);
    if (isPaused(composite)) {
      await this.#writer.setStatus(composite, stamped(composite, responsive, RECONCILE_PAUSED));
      return undefined;
    }
    // No function is called: the garbage collector deletes all the children at once.
    if (isDeleting(composite)) {
      composite = await this.#writer.setStatus(composite, stamped(composite, responsive, DELETING, SYNCED));
      await this.#writer.dropFinalizer(composite, FINALIZER);
      return undefined;
    }

    let outcome: Outcome | undefined;
    let verdict: Condition[];
    try {
      const composition = await this.#select(composite);
      composite = await this.#setUp(composite, composition);
      const observed = await this.#memoryOf(composite).composed.observe(composite);
      // Functions see the breaker's state before it is saved, which is what lets them ask for a rerun in time.
      const conditions = [...conditionsOf(composite).filter(({ type }) => type !== responsive.type), responsive];
      const resource = { ...composite, status: { ...composite.status, conditions } };
      const state = { composite: { resource }, resources: observed };
      outcome = await runPipeline(composition, state, this.services.functions);
      await this.#recordResults(composite, outcome);
      if (outcome.fatal) throw outcome.fatal;
      verdict = await this.#compose(composite, observed, outcome.desired);
    } catch (cause) {
      if (hasStatus(cause, 409)) throw cause;
      const error = this.#warn(composite, new Error('cannot compose resources', { cause }));
      const returned = outcome?.fatal ? outcome.conditions : [];
      const unknown = conditionsOf(composite)
        .filter(({ type }) => !isSystemCondition(type))
        .map(({ type }) => ({ type, ...FATAL_ERROR }));
      await this.#report(this.informer.get(ref) ?? composite, [responsive, unsynced(error), ...unknown], returned);
      throw error;
    }

    // A status that the schema refuses freezes every condition too. Only an event tells.
    const applied = await this.#applyStatus(composite, outcome.desired).catch((cause: unknown) => {
      throw this.#warn(
        composite,
        new Error('cannot compose resources: cannot apply composite resource status', { cause }),
      );
    });
    await this.#report(applied, [responsive, ...verdict], outcome.conditions);
    return outcome.ttlMs && outcome.ttlMs * (0.9 + 0.2 * Math.random());
  }

  async #select(composite: Composite): Promise<Composition> {
    const { compositionRef, compositionSelector } = machineryOf(composite);
    const { enforcedCompositionRef, defaultCompositionRef } = this.definition.spec;
    const named = enforcedCompositionRef ?? compositionRef ?? (compositionSelector ? undefined : defaultCompositionRef);
    const wanted = Object.entries(compositionSelector?.matchLabels ?? {});
    const candidates = (await this.services.cache.of(compositions))
      .all()
      .filter(({ spec }) => isOfType(spec.compositeTypeRef, this.informer.type))
      .filter(({ metadata: { name, labels } }) =>
        named ? name === named.name : wanted.every(([label, value]) => labels?.[label] === value),
      );
    // Crossplane picks at random too, so nobody can come to rely on an order.
    const chosen = candidates[Math.floor(Math.random() * candidates.length)];
    if (!chosen) throw new Error('cannot select Composition: no compatible Compositions found');
    return chosen;
  }

  #setUp(composite: Composite, { metadata: { name } }: Composition): Promise<Composite> {
    const { metadata, spec } = composite;
    const labels = { [COMPOSITE_LABEL]: metadata.name, ...metadata.labels };
    return this.#writer.update(composite, {
      ...composite,
      metadata: { ...metadata, labels, finalizers: withFinalizer(composite, FINALIZER) },
      spec: { ...spec, ...this.#specWith({ ...spec.crossplane, compositionRef: { name } }) },
    });
  }

  #specWith(machinery: Machinery): Composite['spec'] {
    return isLegacy(this.definition) ? { ...machinery } : { crossplane: machinery };
  }

  /** Deletes what is no longer desired, records the rest and applies it. Returns `Synced` and `Ready`. */
  async #compose(composite: Composite, observed: Observed, desired: State): Promise<Condition[]> {
    const { composed } = this.#memoryOf(composite);
    const entries = Object.entries(desired.resources ?? {});
    const rendered = new Map<string, Manifest>();
    for (const [key, { resource = {} }] of entries) {
      rendered.set(key, await composed.render(composite, key, resource, observed[key]?.resource));
    }
    for (const [key, { resource }] of Object.entries(observed)) if (!rendered.has(key)) await composed.delete(resource);

    const resourceRefs = referencesTo([...rendered.values()], composite);
    if (!isDeepStrictEqual(resourceRefs, machineryOf(composite).resourceRefs)) {
      await this.#apply(composite, { spec: this.#specWith({ resourceRefs }) });
    }

    const invalid: string[] = [];
    // Crossplane's order is random, so the provider must cope with any.
    for (const [key, resource] of [...rendered].sort(() => Math.random() - 0.5)) {
      const refusal = await composed.apply(composite, key, resource, observed[key]?.resource);
      if (!refusal) continue;
      this.#warn(composite, refusal);
      invalid.push(key);
    }
    const unready = entries.filter(([, { ready }]) => ready !== 'True').map(([key]) => key);
    return [
      invalid.length > 0 ? unsynced(`Unsynced resources: ${listed(invalid)}`) : SYNCED,
      readiness(desired, unready),
    ];
  }

  #applyStatus(composite: Composite, desired: State): Promise<Composite> {
    const status = desired.composite?.resource?.status as Status | undefined;
    return this.#apply(composite, { status: { ...status, conditions: conditionsOf(composite) } }, 'status');
  }

  async #apply({ metadata }: Composite, fields: Partial<Composite>, subresource?: string): Promise<Composite> {
    const { name, namespace, uid } = metadata;
    const object = { ...fields, metadata: { name, namespace, uid } } as Composite;
    return this.informer.remember(await this.services.client.apply(this.informer.type, object, MANAGER, subresource));
  }

  async #report(composite: Composite, own: Condition[], returned: Outcome['conditions']): Promise<void> {
    const targeted = returned.filter(({ toClaim }) => toClaim).map(({ condition }) => condition.type);
    const types = [...new Set([...(composite.status?.claimConditionTypes ?? []), ...targeted])];
    const claimConditionTypes = isLegacy(this.definition) && types.length > 0 ? types : undefined;
    const conditions = [...stamped(composite, ...own), ...returned.map(({ condition }) => condition)];
    await this.#writer.setStatus(composite, conditions, { ...composite.status, claimConditionTypes });
  }

  async #recordResults(composite: Composite, { results }: Outcome): Promise<void> {
    const { cache, discovery, recorder } = this.services;
    const { claimRef } = composite.spec;
    const claim = claimRef && (await cache.of(await discovery.typeOf(claimRef))).get(claimRef);
    for (const { step, note, toClaim } of results) {
      recorder.record(composite, { ...note, message: `Pipeline step "${step}": ${note.message}` });
      if (claim && toClaim) recorder.record(claim, note);
    }
  }

  #warn(composite: Composite, error: Error): Error {
    this.services.recorder.record(composite, { type: 'Warning', reason: COMPOSE_REASON, message: messageOf(error) });
    return error;
  }
}

function responsiveness({ openedBy }: Breaker): Condition {
  if (openedBy === undefined) return { type: 'Responsive', status: 'True', reason: 'WatchCircuitClosed' };
  const message = `Too many watch events from ${openedBy}. Allowing events periodically.`;
  return { type: 'Responsive', status: 'False', reason: 'WatchCircuitOpen', message };
}

function readiness({ composite }: State, unready: string[]): Condition {
  const creating = { type: 'Ready', status: 'False', reason: 'Creating' };
  if (composite?.ready === 'False') return creating;
  if (composite?.ready === 'True' || unready.length === 0) return AVAILABLE;
  return { ...creating, message: `Unready resources: ${listed(unready)}` };
}

/** Crossplane's wording: `a, b`, then `a, b, and c`, then `a, b, c, and 2 more`. */
function listed(keys: string[]): string {
  const items = [...keys.toSorted().slice(0, 3), ...(keys.length > 3 ? [`${keys.length - 3} more`] : [])];
  return items.length < 3 ? items.join(', ') : `${items.slice(0, -1).join(', ')}, and ${items.at(-1)}`;
}
