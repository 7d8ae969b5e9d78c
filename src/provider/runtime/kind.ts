import type { Connection } from '../config/connections';
import type { Verdict } from './conditions';
import type { Events } from './events';
import type { Managed } from './managed';

/** What a kind has to say in status. Fields of `atProvider` that it leaves out keep their values. */
export interface Report<Observed> {
  atProvider?: Observed;
  verdicts?: Verdict[];
}

/** One visit to one resource. */
export interface Pass<Parameters, Observed> {
  /** Always the latest that this pass has written. */
  readonly resource: Managed<Parameters, Observed>;
  readonly connection: Connection;
  readonly events: Events;
  /** False when only something cached has changed, and HCP Terraform need not be asked again. */
  readonly full: boolean;
  /** Saves at once. `null` removes an annotation. */
  annotate(values: Record<string, string | null>): Promise<void>;
  /** Saved when the pass ends, even if it fails. */
  report(report: Report<Observed>): void;
  /** Writes the connection Secret, if the resource asks for one. */
  publish(details: Record<string, string>): Promise<void>;
  /** Asks for a light pass before the next poll. */
  revisit(delayMs: number): void;
}

export interface Observation<External> {
  exists: boolean;
  /** Handed to whichever of `create`, `update` and `delete` follows. */
  external: External;
  /** The identity of what was found, when it was not found by the external name. */
  externalName?: string;
  /** How it differs from the spec. The update is then reported in an event. */
  drift?: string;
  /** Whether `update` has routine work, which is not worth an event. */
  due?: boolean;
}

/**
 * What is particular to a kind. Any step may throw: `Waiting` and `Conflict` mean what they say, and other errors are
 * retried with back-off. The process may die between any two writes, so each step must be safe to repeat.
 */
export interface ManagedKind<Parameters, Observed, External> {
  /** Fills in references. It returns the fields of `forProvider` to save, or nothing. */
  resolve?(resource: Managed<Parameters, Observed>): Partial<Parameters> | undefined;
  /** Changes nothing outside the resource. It must find whatever an interrupted `create` left. */
  observe(pass: Pass<Parameters, Observed>): Promise<Observation<External>>;
  /** Returns the external name. */
  create(pass: Pass<Parameters, Observed>, external: External): Promise<string>;
  update(pass: Pass<Parameters, Observed>, external: External): Promise<void>;
  /** Returns once nothing is left to do. Also called when nothing exists, to clear our own records. */
  delete(pass: Pass<Parameters, Observed>, external: External): Promise<'deleted' | 'orphaned'>;
  /** Called in place of `delete` when policy forbids that. It needs no credentials. */
  abandon?(resource: Managed<Parameters, Observed>): Promise<void>;
  /** Told how each pass ended. */
  settled?(resource: Managed<Parameters, Observed>, error: unknown): void;
  /** Status that changes between passes. It does no I/O. */
  live?(resource: Managed<Parameters, Observed>): Report<Observed> | undefined;
  /** Drops what is kept in memory for a resource that is gone. */
  forget?(resource: Managed<Parameters, Observed>): void;
}
