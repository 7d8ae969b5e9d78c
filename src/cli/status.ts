import { Command, Option } from 'commander';
import type { StatusOptions } from './status/run';

export const statusCommand = new Command('status')
  .summary('Show fleets, or why a run is still queued.')
  .description(
    'Show fleets, their clusters, their demand and what limits it. With --run, say why a run is still queued.',
  )
  .argument('[fleet]', 'only the fleet of this name')
  .option('-n, --namespace <name>', "where to look, if not in the context's namespace")
  .option('-A, --all-namespaces', 'look in every namespace')
  .addOption(new Option('-o, --output <format>', 'how to print').choices(['table', 'json']).default('table'))
  .addOption(new Option('-w, --watch', 'print again whenever something changes').conflicts('run'))
  .option('--run <id>', 'the run to explain, read with your own token: TFE_TOKEN, or that of terraform login')
  .addOption(new Option('--address <url>', 'where that run is, if in Terraform Enterprise').env('TFE_ADDRESS'))
  .option('--kubeconfig <file>', 'in place of KUBECONFIG and ~/.kube/config')
  .option('--context <name>', 'the control plane, if not the current one')
  .action(async (fleet: string | undefined, options: StatusOptions) => {
    const { status } = await import('./status/run');
    await status(fleet, options);
  });
