import type { SimulatedAgent } from '../../src/sandbox/hcp/model/agent';
import type { Simulator } from '../../src/sandbox/hcp/simulator';

/** The provider acts on readings, so it answers only for need that has lasted this long. */
const WINDOW_MS = 15_000;
/** A single-execution agent leaves by itself, and a stop that was decided before the provider could see that is no fault. */
const UNSEEN_MS = 3_000;

/**
 * Finds the dips that are the provider's doing. At each stop signal, the agents that still take jobs must be at least
 * the lowest recent need or, in a fleet that is still growing towards that, the lowest recent capacity.
 */
export class CapacityWatch {
  readonly dips: string[] = [];
  readonly #signalled = new WeakSet<SimulatedAgent>();
  readonly #spentAt = new Map<SimulatedAgent, number>();
  #samples: { at: number; least: number }[] = [];
  readonly #timer = setInterval(() => this.#sample(), 100);

  constructor(
    private readonly hcp: Simulator,
    private readonly bounds: () => { minReplicas: number; maxReplicas: number },
  ) {
    hcp.events.on('agentChanged', this.#onChange);
    this.#sample();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.hcp.events.off('agentChanged', this.#onChange);
  }

  readonly #onChange = (agent: SimulatedAgent): void => {
    if (agent.single && agent.record && !agent.running && !agent.draining) this.#spentAt.set(agent, Date.now());
    const signalled = agent.draining && agent.record !== undefined && !this.#signalled.has(agent);
    if (signalled) this.#signalled.add(agent);
    const owed = Math.min(...this.#samples.map(({ least }) => least));
    const capacity = this.#sample() + this.#spentAt.size;
    if (signalled && capacity < owed)
      this.dips.push(
        `${new Date().toISOString()} stopping "${agent.name}" left ${capacity} agents of the ${owed} needed`,
      );
  };

  /** Returns the capacity. */
  #sample(): number {
    const now = Date.now();
    for (const [agent, at] of this.#spentAt) if (now - at > UNSEEN_MS) this.#spentAt.delete(agent);
    const serving = this.hcp.liveAgents().filter(({ draining }) => !draining);
    const waiting = this.hcp.jobs().filter(({ startedAt, endedAt }) => !startedAt && !endedAt).length;
    const { minReplicas, maxReplicas } = this.bounds();
    const need = Math.min(maxReplicas, Math.max(minReplicas, waiting + serving.filter(({ job }) => job).length));
    const capacity = serving.length;
    const least = Math.min(need, capacity);
    this.#samples = [
      ...this.#samples.filter((old) => now - old.at < WINDOW_MS && old.least < least),
      { at: now, least },
    ];
    return capacity;
  }
}
