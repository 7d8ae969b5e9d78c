import { encodeSecretData } from '../../src/provider/kube/objects';
import { installCrds, readManifests } from '../../src/sandbox/clusters/manifests';
import { eventually } from '../../src/sandbox/clusters/wait';
import type { Sandbox } from '../../src/sandbox/sandbox';
import type { Scenario } from '../../src/sandbox/scenario';

export interface Stage {
  sandbox: Sandbox;
  scenario: Scenario;
  poolNames: string[];
  maxReplicas: number;
  startupMs: number;
}

/** Sets a scaler up, and returns the process whose CPU and memory count. */
type Contender = (stage: Stage) => Promise<number | undefined>;

/** Every setting but the cap is a default. */
const tfagents: Contender = async ({ scenario, poolNames, maxReplicas }) => {
  await Promise.all(
    poolNames.map(async (name) => (await scenario.fleet(name, { autoscaling: { maxReplicas } })).ready(180_000)),
  );
  return scenario.plane.provider.pid;
};

function operator(scaleDownSeconds: number, flags: (pools: number) => string[]): Contender {
  return async ({ sandbox, scenario, poolNames, maxReplicas }) => {
    const { plane, hcp } = scenario;
    await installCrds(plane.client, readManifests(process.env.OPERATOR_CRDS ?? ''));
    const { pid } = sandbox.workspace.spawn({
      name: 'operator',
      file: process.env.OPERATOR_BIN ?? '',
      args: flags(poolNames.length),
      env: { KUBECONFIG: plane.cluster.kubeconfigFile, TFE_ADDRESS: hcp.address },
    });
    const { namespace } = scenario.cluster('a');
    await scenario.secret('hcp', namespace).apply({ data: encodeSecretData({ token: hcp.apiToken }) });
    for (const name of poolNames) {
      const spec = {
        name,
        organization: hcp.organization,
        token: { secretKeyRef: { name: 'hcp', key: 'token' } },
        agentTokens: [{ name: 'agents' }],
        agentDeployment: { replicas: 0 },
        autoscaling: { minReplicas: 0, maxReplicas, cooldownPeriod: { scaleUpSeconds: 0, scaleDownSeconds } },
      };
      const manifest = {
        apiVersion: 'app.terraform.io/v1alpha2',
        kind: 'AgentPool',
        metadata: { name, namespace },
        spec,
      };
      await eventually(() => scenario.apply(manifest));
    }
    await eventually(() => hcp.tokens().length === poolNames.length, { timeoutMs: 300_000 });
    return pid;
  };
}

/** Sees the queue the moment it changes and needs no Kubernetes. Its agents still take time to start, and it keeps a spare. */
const ideal: Contender = ({ scenario: { hcp }, poolNames: [pool = ''], maxReplicas, startupMs }) => {
  hcp.addPool(pool);
  const { secret } = hcp.addToken(pool);
  let started = 0;
  setInterval(() => {
    const need = Math.min(maxReplicas, hcp.jobs().filter(({ endedAt }) => !endedAt).length + 1);
    for (; started < need; started++) setTimeout(() => hcp.addVmAgent({ token: secret }), startupMs);
  }, 20).unref();
  return Promise.resolve(undefined);
};

export const CONTENDERS = {
  tfagents,
  'operator, best manifest': operator(60, () => []),
  'operator, flag-tuned': operator(15, (pools) => ['--agent-pool-sync-period=2s', `--agent-pool-workers=${pools}`]),
  // As often as the run list's limit lets every pool be read.
  'operator, paced': operator(15, (pools) => [
    `--agent-pool-sync-period=${pools * 2}s`,
    `--agent-pool-workers=${pools}`,
  ]),
  'ideal scaler': ideal,
};
export type ContenderName = keyof typeof CONTENDERS;
