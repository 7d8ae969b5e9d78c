import { randomUUID } from 'node:crypto';
import type { Condition } from '../../clusters/manifests';
import type { Composition } from '../api';
import type { FunctionClient } from '../functions';
import type { FunctionResponse, Json, State } from '../protocol';
import type { Note } from './recorder';

const SYSTEM_CONDITIONS = ['Ready', 'Synced', 'Healthy', 'UpToDate', 'Responsive'];

export const COMPOSE_REASON = 'ComposeResources';

export interface Outcome {
  desired: State;
  results: { step: string; note: Note; toClaim: boolean }[];
  conditions: { condition: Condition; toClaim: boolean }[];
  ttlMs?: number;
  /** Why the pipeline stopped early. Nothing may be applied or deleted then. */
  fatal?: Error;
}

export function isSystemCondition(type: string): boolean {
  return SYSTEM_CONDITIONS.includes(type);
}

/** Calls each step with what the one before it returned. */
export async function runPipeline(
  composition: Composition,
  observed: State,
  functions: ReadonlyMap<string, FunctionClient>,
): Promise<Outcome> {
  const outcome: Outcome = { desired: {}, results: [], conditions: [] };
  let context: Json | undefined = {};
  for (const { step, functionRef, input } of composition.spec.pipeline ?? []) {
    let response: FunctionResponse;
    try {
      const client = functions.get(functionRef.name);
      if (!client) throw new Error(`cannot find an active FunctionRevision of "${functionRef.name}"`);
      response = await client.run({ meta: { tag: randomUUID() }, observed, desired: outcome.desired, input, context });
      if (response.requirements?.length) throw new Error('required resources need real Crossplane: set CROSSPLANE_BIN');
    } catch (cause) {
      const fatal = new Error(`cannot run Composition pipeline step "${step}"`, { cause });
      return { desired: {}, results: [], conditions: [], fatal };
    }
    context = response.context;
    absorb(outcome, step, response);
    if (outcome.fatal) break;
  }
  return outcome;
}

function absorb(outcome: Outcome, step: string, response: FunctionResponse): void {
  outcome.desired = response.desired ?? {};
  const { seconds = 0, nanos = 0 } = response.meta?.ttl ?? {};
  const ttlMs = seconds * 1_000 + nanos / 1e6;
  if (ttlMs > 0) outcome.ttlMs = Math.min(ttlMs, outcome.ttlMs ?? ttlMs);

  for (const { type = '', status = 'Unspecified', reason = '', message, target } of response.conditions ?? []) {
    if (isSystemCondition(type)) continue;
    const condition = {
      type,
      status: status === 'Unspecified' ? 'Unknown' : status,
      reason,
      message: message || undefined,
    };
    outcome.conditions.push({ condition, toClaim: target === 'CompositeAndClaim' });
  }
  for (const { severity, reason, message = '', target } of response.results ?? []) {
    if (severity === 'Fatal') {
      outcome.fatal = new Error(`pipeline step "${step}" returned a fatal result: ${message}`);
      return;
    }
    const note: Note = {
      type: severity === 'Normal' ? 'Normal' : 'Warning',
      reason: reason || COMPOSE_REASON,
      message,
    };
    outcome.results.push({ step, note, toClaim: target === 'CompositeAndClaim' });
  }
}
