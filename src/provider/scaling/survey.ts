import { revisionOfAgent } from '../deployment/names';
import type { Agent } from '../hcp/agents';
import { isDeleting } from '../kube/objects';
import { isPaused, may, uidOf } from '../runtime/managed';
import { busyIn, type Census, isHeard, measureDemand, takeCensus } from './census';
import type { AgentReading } from './feed';
import type { DeploymentResource } from './group';
import type { Trouble } from './health';
import type { MemberView } from './members';
import type { News } from './news';
import type { Reported } from './report';
import type { Demand } from './total';

const SILENT: Trouble = { reason: 'AgentsSilent', message: 'its agents have stopped pinging HCP Terraform' };

interface Sources extends News {
  agents: AgentReading;
  deployments: DeploymentResource[];
  viewOf: (deployment: DeploymentResource) => MemberView;
}

interface Findings {
  shares: Reported[];
  demand: Demand;
  /** The pool's licence slots that are not its own deployments' serving agents. */
  slotsHeld: number;
  /** A ping or a Pod's age could change them, as after a cluster's outage or in a rollout. */
  provisional: boolean;
}

/** Turns readings and resources into the planner's input. It remembers only which agents it has met. */
export class Survey {
  #met = new Map<string, { ids: Set<string>; count: number }>();

  take(sources: Sources): Findings {
    const { agents: reading, deployments, viewOf } = sources;
    const members = deployments.filter(({ spec }) => spec.forProvider.autoscaling);
    // With no shares, HPA or KEDA may be driving bare deployments from our count, which must not fall as they grow.
    const counted = members.length > 0 ? members : deployments;

    // A deployment that is being deleted yields its workloads to a new one with the same prefix.
    const byPrefix = new Map<string, { deployment: DeploymentResource; view: MemberView; census: Census }>();
    for (const deployment of counted) {
      const view = viewOf(deployment);
      const holder = byPrefix.get(view.prefix);
      if (holder && (isDeleting(deployment) || (!isDeleting(holder.deployment) && !holder.view.blocked))) continue;
      const census = takeCensus(reading.byPrefix.get(view.prefix) ?? [], reading, view);
      byPrefix.set(view.prefix, {
        deployment,
        view,
        census: view.role === 'lost' ? { ...census, serving: [] } : census,
      });
    }
    const ours = [...byPrefix.values()].sort((a, b) => (a.view.cluster < b.view.cluster ? -1 : 1));
    const others = [...reading.byPrefix].flatMap(([prefix, agents]) => (byPrefix.has(prefix) ? [] : agents));
    const own = ours.flatMap(({ census }) => census.serving);
    const draining = ours.flatMap(({ census }) => census.draining);
    // Peers cannot see that an agent is draining, and all control planes must arrive at one total.
    const withPeers = ours.some(({ view }) => view.role === 'peer');
    const demand = measureDemand({
      ...sources,
      heartbeatMs: reading.heartbeatMs,
      own: withPeers ? [...own, ...draining] : own,
      draining: withPeers ? [] : draining,
      spent: ours.flatMap(({ deployment, census }) => (deployment.spec.forProvider.mode === 'Job' ? census.gone : [])),
      outside: takeCensus(others, reading).serving,
    });

    const met = this.#met;
    this.#met = new Map();
    const shares = (members.length > 0 ? ours : []).map(({ deployment, view, census }): Reported => {
      const { autoscaling = {}, drain = false, mode } = deployment.spec.forProvider;
      const { weight = 1, priority = 0, minReplicas = 0, maxReplicas = Infinity } = autoscaling;
      const { serving, silent } = census;
      const { ids, count = 0 } = met.get(view.prefix) ?? {};
      const registrations = count + serving.filter(({ id }) => !ids?.has(id)).length;
      this.#met.set(view.prefix, { ids: new Set(serving.map(({ id }) => id)), count: registrations });
      const frozen = isPaused(deployment) || !may(deployment, isDeleting(deployment) ? 'Delete' : 'Update');
      const isOutdated = ({ name }: Agent): boolean =>
        view.revision !== undefined && revisionOfAgent(name) !== view.revision;
      return {
        uid: uidOf(deployment),
        view,
        deleting: isDeleting(deployment),
        outdated: serving.filter(isOutdated).length,
        draining: census.draining.length,
        share: {
          key: view.prefix,
          weight,
          priority,
          min: minReplicas,
          max: maxReplicas,
          role: frozen && view.role === 'local' ? 'paused' : view.role,
          leaving: drain || (isDeleting(deployment) && !frozen),
          singleUseSupply: mode === 'Job' && !view.rollingOut ? view.pods : undefined,
          delivered: serving.length,
          unchecked: view.role === 'local' && !frozen && !view.blocked && !view.podState,
          silent: view.podState && silent.length,
          busy: busyIn(serving).length,
          registrations,
          blocked: view.blocked,
          // A peer's silent agent may have been replaced long ago. Only all of them together say that it is down.
          trouble: view.trouble ?? (silent.length > 0 && (view.podState || serving.length === 0) ? SILENT : undefined),
        },
      };
    });
    const provisional = ours.some(
      ({ view, census }) => view.rollingOut || census.silent.some((agent) => isHeard(agent, reading)),
    );
    return { shares, demand, slotsHeld: reading.slots - own.length, provisional };
  }
}
