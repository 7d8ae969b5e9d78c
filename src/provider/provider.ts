import { setTimeout as sleep } from 'node:timers/promises';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { messageOf } from '../observability/errors';
import { createLogger } from '../observability/log';
import { serveMetrics } from '../observability/metrics';
import { Controllers } from './controllers';
import { KubeClient } from './kube/client';
import { openHome } from './runtime/home';
import { Election } from './runtime/leader';

/** Passes under way get this long at shutdown. Cutting one short is safe, as any crash is. */
const SHUTDOWN_MS = 5_000;

export interface ProviderOptions {
  debug: boolean;
  leaderElection: boolean;
  pollMs: number;
  maxReconcileRate: number;
  metricsAddress: string;
  namespace: string;
}

/** Starts the provider. It then runs until a signal or the loss of its Lease ends the process. */
export async function runProvider({
  debug,
  leaderElection,
  metricsAddress,
  namespace,
  ...options
}: ProviderOptions): Promise<void> {
  const log = createLogger({ debug });
  const homeKubeConfig = loadOwnKubeConfig();
  const election = leaderElection ? new Election(new KubeClient(homeKubeConfig), namespace, log) : undefined;
  const beforeWrite = (): void => {
    if (election && !election.leading) throw new Error('this replica is not the leader');
  };

  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 1_000 });
  // A standby is ready too, or a rolling update of the provider would never finish.
  let ready = false;
  await serveMetrics(metricsAddress, registry, () => ready);
  const home = await openHome(new KubeClient(homeKubeConfig), namespace).catch((cause: unknown) => {
    throw new Error(`cannot read this control plane's ID in namespace "${namespace}"`, { cause });
  });

  let controllers: Controllers | undefined = undefined;
  const stop = async (): Promise<never> => {
    log.info('Stopping');
    await Promise.race([controllers?.stop(), sleep(SHUTDOWN_MS)]);
    await Promise.race([election?.resign(), sleep(SHUTDOWN_MS)]).catch((error: unknown) =>
      log.warn('Cannot free the Lease', { error: messageOf(error) }),
    );
    process.exit(0);
  };
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void stop());

  ready = leaderElection;
  await election?.win(() => {
    log.error('Lost the Lease');
    process.exit(1);
  });
  const client = new KubeClient(homeKubeConfig, { beforeWrite });
  controllers = new Controllers({ ...options, home: { ...home, client }, homeKubeConfig, log, registry, beforeWrite });
  await controllers.start();
  ready = true;
  log.info('Started', { controlPlane: home.id });
}

/** The library's own search would end at localhost:8080, or at a person's current cluster. */
function loadOwnKubeConfig(): KubeConfig {
  const config = new KubeConfig();
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  if (!KUBECONFIG && !KUBERNETES_SERVICE_HOST) throw new Error('set KUBECONFIG, or run the provider in a Pod');
  try {
    if (KUBECONFIG) config.loadFromDefault();
    else config.loadFromCluster();
  } catch (error) {
    // A YAML error quotes the file, credentials included.
    const reason = (error as NodeJS.ErrnoException).code ?? 'it is not a valid kubeconfig';
    // eslint-disable-next-line preserve-caught-error -- its message must not be printed
    throw new Error(`cannot load ${KUBECONFIG ?? "the Pod's ServiceAccount"}: ${reason}`);
  }
  return config;
}
