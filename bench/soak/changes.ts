import { AGENT_CONTAINER, ROTATE } from '../../apis/names';
import type { Handle } from '../../src/sandbox/handle';
import type { Scenario } from '../../src/sandbox/scenario';
import type { Dice } from './dice';

export const POOL = 'prod';
export const CLUSTERS = ['a', 'b', 'c'];

export type Mode = 'Deployment' | 'Job';

/** All that the soak varies in the claim. */
export interface Settings {
  mode: Mode;
  release: number;
  /** The release's image cannot be pulled. */
  broken: boolean;
  rotations: number;
  minReplicas: number;
  maxReplicas: number;
  /** The one cluster that is out of service, if any is. */
  absent?: { name: string; how: 'drained' | 'removed' };
}

export function firstSettings(mode: Mode): Settings {
  return { mode, release: 1, broken: false, rotations: 0, minReplicas: 3, maxReplicas: 24 };
}

export function applyFleet(scenario: Scenario, settings: Settings): Promise<Handle> {
  const { mode, release, broken, rotations, minReplicas, maxReplicas, absent } = settings;
  const clusters = CLUSTERS.flatMap((name) => {
    if (name !== absent?.name) return { name };
    return absent.how === 'drained' ? { name, drain: true } : [];
  });
  const spec = {
    mode,
    clusters,
    autoscaling: { minReplicas, maxReplicas, scaleDownDelay: '2s' },
    podTemplate: {
      spec: { containers: [{ name: AGENT_CONTAINER, image: `agent:${release}${broken ? '-bad' : ''}` }] },
    },
  };
  return scenario.fleet(POOL, spec, { annotations: { [ROTATE]: String(rotations) } });
}

export interface Change {
  name: string;
  /** What it edits in the claim. */
  edit?: Partial<Settings>;
  provider?: 'stop' | 'kill';
}

/** Endless changes, each kind once in every round, so that even a short soak meets them all. */
export function* changesFrom(dice: Dice, modes: readonly Mode[], current: () => Settings): Generator<Change, never> {
  const leave = (how: 'drained' | 'removed'): Partial<Settings> => ({ absent: { name: dice.pick(CLUSTERS), how } });
  const kinds: ((now: Settings) => Change)[] = [
    ({ release }) => ({ name: 'rollout', edit: { release: release + 1, broken: false } }),
    () => ({ name: 'bad rollout', edit: { broken: true } }),
    () => ({ name: 'revert', edit: { broken: false } }),
    ({ rotations }) => ({ name: 'rotation', edit: { rotations: rotations + 1 } }),
    () => ({ name: 'drain', edit: leave('drained') }),
    () => ({ name: 'cluster removal', edit: leave('removed') }),
    () => ({ name: 'cluster return', edit: { absent: undefined } }),
    () => ({ name: 'scaling', edit: { minReplicas: dice.between(0, 8), maxReplicas: dice.between(12, 32) } }),
    () => ({ name: 'provider restart', provider: dice.pick(['stop', 'kill'] as const) }),
  ];
  if (modes.length > 1)
    kinds.push(({ mode }) => ({ name: 'mode', edit: { mode: modes.find((other) => other !== mode) } }));
  for (;;) for (const kind of dice.shuffled(kinds)) yield kind(current());
}
