import { Command } from 'commander';
import type { AccessOptions } from './cluster-access/run';

export const clusterAccessCommand = new Command('cluster-access')
  .summary('Let the provider run agents in a cluster.')
  .description(
    'Make a namespace, a ServiceAccount and the least Role in the cluster of your kubeconfig. ' +
      'Prints the Secret for the control plane, and on standard error the entry for the ProviderConfig.',
  )
  .argument('<name>', 'what the ProviderConfig and fleets will call the cluster')
  .option('-n, --namespace <name>', 'where its agents will run', 'tfc-agents')
  .option('--secret-namespace <name>', "the printed Secret's namespace in the control plane", 'crossplane-system')
  .option('--server <url>', "the cluster's address as the control plane sees it, if yours differs")
  .option('--dry-run', 'only print what would be applied')
  .option('--kubeconfig <file>', 'in place of KUBECONFIG and ~/.kube/config')
  .option('--context <name>', 'the cluster to set up, if not the current one')
  .action(async (name: string, options: AccessOptions) => {
    const { clusterAccess } = await import('./cluster-access/run');
    await clusterAccess(name, options);
  });
