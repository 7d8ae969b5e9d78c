import { Gauge, Histogram, type Registry } from 'prom-client';
import type { KubeObject } from '../kube/objects';
import { holds } from './conditions';
import type { Outcome } from './lifecycle';
import { ageMs, type Managed, uidOf } from './managed';

const PREFIX = 'crossplane_managed_resource_';
const BUCKETS = [0.1, 0.5, 1, 5, 10, 15, 30, 60, 120, 300, 600, 1_800, 3_600];

function gvkOf({ apiVersion, kind }: KubeObject): { gvk: string } {
  return { gvk: `${apiVersion}, Kind=${kind}` };
}

/** The metrics that every Crossplane provider has. */
export class ManagedMetrics {
  readonly #histograms: Record<'reconcile' | 'readiness' | 'deletion' | 'drift', Histogram<'gvk'>>;
  readonly #inSyncAt = new Map<string, number>();
  readonly #everReady = new Set<string>();

  constructor(registry: Registry, resources: () => Managed[]) {
    const histogram = (name: string, help: string): Histogram<'gvk'> =>
      new Histogram({ name: PREFIX + name, help, labelNames: ['gvk'], buckets: BUCKETS, registers: [registry] });
    this.#histograms = {
      reconcile: histogram('first_time_to_reconcile_seconds', 'From creation to the first status.'),
      readiness: histogram('first_time_to_readiness_seconds', 'From creation to Ready.'),
      deletion: histogram('deletion_seconds', 'From the request to delete to the release of the finalizer.'),
      drift: histogram('drift_seconds', 'From the last pass without drift to its repair.'),
    };
    const counted = { exists: undefined, ready: 'Ready', synced: 'Synced' };
    for (const [name, condition] of Object.entries(counted)) {
      new Gauge({
        name: PREFIX + name,
        help: condition ? `Managed resources that are ${condition}.` : 'Managed resources that exist.',
        labelNames: ['gvk'],
        registers: [registry],
        collect() {
          this.reset();
          for (const resource of resources()) {
            this.inc(gvkOf(resource), !condition || holds(resource.status?.conditions, condition) ? 1 : 0);
          }
        },
      });
    }
  }

  reconciled(resource: Managed, outcome: Outcome): void {
    const inSyncAt = this.#inSyncAt.get(uidOf(resource));
    this.#inSyncAt.set(uidOf(resource), Date.now());
    if (outcome === 'repaired' && inSyncAt) this.#observe('drift', resource, Date.now() - inSyncAt);
    if (outcome === 'gone') {
      this.#observe('deletion', resource, Date.now() - Date.parse(resource.metadata.deletionTimestamp ?? ''));
    }
  }

  observed(before: Managed, after: Managed): void {
    if (!before.status && after.status) this.#observe('reconcile', after, ageMs(after));
    if (!holds(after.status?.conditions, 'Ready') || this.#everReady.has(uidOf(after))) return;
    this.#everReady.add(uidOf(after));
    if (!holds(before.status?.conditions, 'Ready')) this.#observe('readiness', after, ageMs(after));
  }

  forget(resource: Managed): void {
    this.#inSyncAt.delete(uidOf(resource));
    this.#everReady.delete(uidOf(resource));
  }

  #observe(name: 'reconcile' | 'readiness' | 'deletion' | 'drift', resource: Managed, ms: number): void {
    this.#histograms[name].observe(gvkOf(resource), Math.max(0, ms) / 1_000);
  }
}
