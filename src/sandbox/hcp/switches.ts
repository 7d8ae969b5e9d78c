/** What HashiCorp does not document, with the plausible alternatives. The product must be right under each. */
export interface Switches {
  /** The share of writes that take effect and then get a 500 or a dropped connection. */
  lostResponse: { probability: number; as: 'error' | 'drop' };
  /** Runs come newest first and the rest oldest first. `shifting` repeats or skips a row between pages. */
  listOrder: { reversed: boolean; shifting: boolean };
  runListBudget: {
    sharedBy: 'user' | 'organization';
    window: 'fixed' | 'sliding';
    refusalsCount: boolean;
    resetHeader: boolean;
  };
  /** What a list answers to an API token that may not read it. */
  hiddenResources: 'notFound' | 'rowsMissing';
  poolNames: { conflictStatus: 409 | 422; conflictDetail: string; caseSensitive: boolean };
  /** Whether a PATCH that omits `organization-scoped` keeps it or sets it to true. */
  patchOmitted: 'kept' | 'reset';
  poolDelete: { inUseStatus: 409 | 412 | 422; liveAgentsBlock: boolean };
  /** No organization run list, no project or exclusion scopes, and no sorting of agents. */
  oldTfe: boolean;
  /** Where a workspace that inherits its project's pool shows. `maxListed` cuts a pool's `workspaces` short. */
  inheritedPool: { onPool: boolean; onWorkspace: boolean; inRunFilter: boolean; maxListed: number };
  sparseFields: 'ignored' | 'honoured' | 'refused';
  tokenRecords: { duplicateDescriptions: boolean; lastUsedAt: 'ping' | 'registration' };
  /** `jobContinues` keeps the process alive until its job, which it can no longer report, is over. */
  revocation: { noticed: 'nextPing' | 'atOnce'; jobContinues: boolean; record: 'timesOut' | 'errored' };
  agentRecords: { purgeDead: boolean; pingFilter: 'inclusive' | 'exclusive' | 'ignored' };
  /** `unknownAfterMs` counts from the last ping, and `erroredAfterMs` from turning unknown. */
  heartbeat: { intervalMs: number; unknownAfterMs: number; erroredAfterMs: number };
  agentLimit: { max: number; refusedAgent: 'exits' | 'retries'; retryMs: number };
  badRunFilter: 'matchesNothing' | 'refused' | 'ignored';
  runStates: {
    /** How long a run stays in a status that it only passes through. Zero skips those. */
    transientMs: number;
    /** How far the API's run statuses trail the truth. */
    runLagMs: number;
    /** How far the API's agent statuses trail the truth. */
    agentLagMs: number;
    /** Runs wait for an agent in `queuing` and `queuing_apply`. */
    waitInQueuing: boolean;
    /** The most plans and applies that the organization's agents run at once. */
    concurrency: number;
  };
  planOnlyListed: 'always' | 'whenNamed';
  /** Above zero, every plan is followed by a policy job that blocks its run, or by a job that no list shows. */
  hiddenWork: { policyJobMs: number; unlistedJobMs: number };
  /** With `racesSignal`, an idle agent takes a waiting job as it gets SIGTERM. */
  draining: 'takesNothing' | 'racesSignal';
  exitCodes: { signal: number; singleJob: number; refused: number; revoked: number };
  /** An idle agent takes a waiting job after `ms`, plus a random part of `spreadMs`. */
  pickupLag: { ms: number; spreadMs: number };
}

export type SwitchChanges = { [Name in keyof Switches]?: Partial<Switches[Name]> };

export function defaultSwitches(): Switches {
  return {
    lostResponse: { probability: 0, as: 'error' },
    listOrder: { reversed: false, shifting: false },
    runListBudget: { sharedBy: 'user', window: 'fixed', refusalsCount: false, resetHeader: true },
    hiddenResources: 'notFound',
    poolNames: { conflictStatus: 422, conflictDetail: 'Name has already been taken', caseSensitive: false },
    patchOmitted: 'kept',
    poolDelete: { inUseStatus: 422, liveAgentsBlock: false },
    oldTfe: false,
    inheritedPool: { onPool: true, onWorkspace: true, inRunFilter: true, maxListed: Infinity },
    sparseFields: 'ignored',
    tokenRecords: { duplicateDescriptions: true, lastUsedAt: 'ping' },
    revocation: { noticed: 'nextPing', jobContinues: false, record: 'timesOut' },
    agentRecords: { purgeDead: false, pingFilter: 'inclusive' },
    heartbeat: { intervalMs: 30_000, unknownAfterMs: 90_000, erroredAfterMs: 300_000 },
    agentLimit: { max: Infinity, refusedAgent: 'exits', retryMs: 1_000 },
    badRunFilter: 'matchesNothing',
    runStates: { transientMs: 20, runLagMs: 0, agentLagMs: 0, waitInQueuing: false, concurrency: Infinity },
    planOnlyListed: 'always',
    hiddenWork: { policyJobMs: 0, unlistedJobMs: 0 },
    draining: 'takesNothing',
    exitCodes: { signal: 0, singleJob: 0, refused: 1, revoked: 1 },
    pickupLag: { ms: 1_000, spreadMs: 0 },
  };
}

export function changeSwitches(switches: Switches, changes: SwitchChanges): void {
  for (const [name, change] of Object.entries(changes)) {
    // Tests are not type-checked, and a misspelt switch would leave one passing for the wrong reason.
    if (!(name in switches)) throw new Error(`unknown switch "${name}"`);
    const current = switches[name as keyof Switches];
    if (typeof current !== typeof change) throw new Error(`switch "${name}" takes a value of type ${typeof current}`);
    if (typeof current !== 'object') {
      Object.assign(switches, { [name]: change });
      continue;
    }
    const unknown = Object.keys(change).find((field) => !(field in current));
    if (unknown) throw new Error(`unknown switch "${name}.${unknown}"`);
    Object.assign(current, change);
  }
}
