import { EXTERNAL_NAME } from '../../../apis/names';
import type { Connections } from '../config/connections';
import type { Usages } from '../config/usages';
import { hasStatus } from '../kube/client';
import { isDeleting } from '../kube/objects';
import { notReady, timestamp } from './conditions';
import { Conflict, StepError, Waiting } from './errors';
import type { ManagedKind, Observation } from './kind';
import { hasValidPolicies, may } from './managed';
import { FINALIZER, type ResourcePass } from './pass';

const CREATE = 'crossplane.io/external-create';

/** Waits, conflicts and lost write races pass through as they are: they are not the step's failure. */
async function step<T>(reason: string, label: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const passes = [Waiting, Conflict, StepError].some((type) => error instanceof type) || hasStatus(error, 409);
    throw passes ? error : new StepError(reason, label, error);
  }
}

export type Outcome = 'synced' | 'repaired' | 'gone';

/** The steps of Crossplane's managed resource lifecycle, for any kind. */
export class Lifecycle<Parameters extends { fleetId?: string }, Observed extends object, External> {
  constructor(
    private readonly kind: ManagedKind<Parameters, Observed, External>,
    private readonly services: { connections: Connections; usages: Usages },
  ) {}

  async run(pass: ResourcePass<Parameters, Observed>): Promise<Outcome> {
    const { resource } = pass;
    if (isDeleting(resource) && !pass.finalized) return 'gone';
    if (!hasValidPolicies(resource)) {
      const policies = JSON.stringify(resource.spec.managementPolicies);
      throw new StepError('CannotUseInvalidManagementPolicy', `managementPolicies ${policies} is not supported`);
    }
    if (isDeleting(resource)) return this.#finalize(pass);
    if (resource.invalid) throw new StepError('CannotInitializeManagedResource', resource.invalid);

    await step('CannotResolveResourceReferences', 'cannot resolve references', async () => {
      const resolved = this.kind.resolve?.(resource);
      if (resolved) await pass.saveResolved(resolved);
    });
    const observation = await this.#observe(pass);
    return observation.exists ? this.#update(pass, observation) : this.#create(pass, observation.external);
  }

  async #observe(pass: ResourcePass<Parameters, Observed>): Promise<Observation<External>> {
    await step('CannotConnectToProvider', 'connect failed', async () => {
      pass.connection = await this.services.connections.open(pass.resource);
      if (!isDeleting(pass.resource)) await this.services.usages.record(pass.resource);
    });
    return step('CannotObserveExternalResource', 'observe failed', () => this.kind.observe(pass));
  }

  /** Unlike other providers we go on past an unanswered `pending` stamp, because `observe` recovers what was made. */
  async #create(pass: ResourcePass<Parameters, Observed>, external: External): Promise<Outcome> {
    if (!may(pass.resource, 'Create')) {
      throw new StepError('CannotObserveExternalResource', 'observe failed: external resource does not exist');
    }
    await pass.setFinalizer(true, { [`${CREATE}-pending`]: timestamp() });
    try {
      const name = await step('CannotCreateExternalResource', 'create failed', () => this.kind.create(pass, external));
      await pass.annotate({ [EXTERNAL_NAME]: name, [`${CREATE}-succeeded`]: timestamp() });
      pass.events.normal('CreatedExternalResource', `Created "${name}"`);
      return 'synced';
    } catch (error) {
      if (error instanceof StepError) {
        pass.report({ verdicts: [notReady('Creating')] });
        await pass.annotate({ [`${CREATE}-failed`]: timestamp() });
      }
      throw error;
    }
  }

  async #update(pass: ResourcePass<Parameters, Observed>, observation: Observation<External>): Promise<Outcome> {
    const { external, externalName, drift, due } = observation;
    await pass.setFinalizer(true);
    if (externalName) await pass.annotate({ [EXTERNAL_NAME]: externalName });
    if (!(drift || due) || !may(pass.resource, 'Update')) return 'synced';
    await step('CannotUpdateExternalResource', 'update failed', () => this.kind.update(pass, external));
    if (!drift) return 'synced';
    pass.events.normal('UpdatedExternalResource', `Updated ${drift}`);
    return 'repaired';
  }

  async #finalize(pass: ResourcePass<Parameters, Observed>): Promise<Outcome> {
    if (may(pass.resource, 'Delete')) {
      const others = pass.resource.metadata.finalizers?.filter((name) => name !== FINALIZER) ?? [];
      if (others.length > 0) throw new Waiting(`waiting for the finalizers ${others.join(', ')}`);
      const { exists, external } = await this.#observe(pass);
      const result = await step('CannotDeleteExternalResource', 'delete failed', () =>
        this.kind.delete(pass, external),
      );
      if (exists && result === 'deleted') pass.events.normal('DeletedExternalResource', 'Deleted');
    } else await this.kind.abandon?.(pass.resource);
    await pass.setFinalizer(false);
    return 'gone';
  }
}
