import { leanJob, leanPod } from '../../../src/provider/clusters/cached';
import { emptyLot, takeStock } from '../../../src/provider/deployment/stock';
import { GRACE_SECONDS } from '../../../src/provider/deployment/template';
import { ANNOTATION, LABEL } from '../../../src/provider/marks';
import { agentReading } from '../../../src/provider/scaling/feed';

export const NOW = Date.parse('2030-01-01T12:00:00Z');
const PREFIX = 'prod-0123abcd-456def';
const REVISION = '89abcdef';

const ago = (seconds) => new Date(NOW - seconds * 1_000).toISOString();
const jobName = (id) => `${PREFIX}-${REVISION}-${id}`;

export const running = (seconds = 1) => ({ running: { startedAt: ago(seconds) } });

/** An agent that stopped `since` seconds ago, after `ran` seconds. */
export const exited = ({ since = 3, ran = 0, exitCode = 0 } = {}) => ({
  terminated: { exitCode, startedAt: ago(since + ran), finishedAt: ago(since) },
});

export function job(id, { standing = false, age = 1, status = {}, deleting = false } = {}) {
  const labels = { [LABEL.revision]: REVISION, ...(standing && { [LABEL.standing]: 'true' }) };
  const metadata = {
    name: jobName(id),
    labels,
    annotations: { [ANNOTATION.owner]: 'us' },
    creationTimestamp: ago(age),
  };
  return leanJob({ metadata: { ...metadata, deletionTimestamp: deleting ? ago(0) : undefined }, status });
}

/** A Pod of Job `id`, whose agent's container is in `state`. Its last change has only just reached us. */
export function pod(id, state, { age = 5, suffix = 'x', grace, restartPolicy = 'Never', ...status } = {}) {
  const phase = state?.terminated
    ? state.terminated.exitCode
      ? 'Failed'
      : 'Succeeded'
    : state?.running
      ? 'Running'
      : 'Pending';
  const metadata = {
    name: `${jobName(id)}-${suffix}`,
    labels: { [LABEL.revision]: REVISION },
    creationTimestamp: ago(age),
    ...(grace && { deletionTimestamp: ago(-grace), deletionGracePeriodSeconds: grace }),
  };
  const containerStatuses = state && [{ name: 'tfc-agent', image: 'agent:1', state }];
  const spec = { restartPolicy, containers: [{ name: 'tfc-agent' }], terminationGracePeriodSeconds: GRACE_SECONDS };
  return {
    ...leanPod({ metadata, spec, status: { phase, containerStatuses, ...status } }),
    seenAt: NOW,
  };
}

export function agent(id, status, suffix = 'x') {
  return { id: `agent-${id}-${suffix}`, name: `${jobName(id)}-${suffix}`, status, lastPingAt: NOW };
}

/** A Job with a running Pod and, given a status, a registered agent. */
export function working(id, status, { age, ...options } = {}) {
  return [job(id, options), pod(id, running(), { age }), ...(status ? [agent(id, status)] : [])];
}

/** A Job whose agent stopped at once, `since` seconds ago, without registering. */
export function crashed(id, since = 3, options = {}) {
  return [job(id, { ...options, status: { failed: 1 } }), pod(id, exited({ since, exitCode: 1 }), { age: since + 1 })];
}

/** Takes stock of any mix of Jobs, Pods and agents. */
export function lotOf(things, { readAt = NOW, registered = new Set() } = {}) {
  const all = things.flat();
  const informer = (keep) => ({ indexed: () => all.filter(keep) });
  const target = {
    pods: informer(({ seenAt }) => seenAt),
    jobs: informer(({ metadata, seenAt }) => metadata && !seenAt),
    deployments: informer(() => false),
  };
  const agents = all.filter(({ lastPingAt }) => lastPingAt);
  const reading = agentReading(agents, { at: readAt, doneAt: readAt, complete: true, silenceLimitMs: 60_000 });
  return takeStock(target, PREFIX, { reading, registered, now: NOW }).lots.get(REVISION) ?? emptyLot(REVISION);
}

/** The IDs behind Jobs, Pods or units. */
export function ids(things) {
  return things.map((thing) => (thing.job ?? thing.pod ?? thing).metadata.name.split('-')[4]);
}
