import { Command, Option } from 'commander';
import type { MigrateOptions } from './migrate/migration';

export const migrateCommand = new Command('migrate')
  .summary("Convert the HCP Terraform operator's objects into ours.")
  .description(
    "Convert the HCP Terraform operator's AgentPools and AgentTokens. Prints the new objects, and on standard error " +
      'what was not carried over and the commands of a safe hand-over. It contacts no cluster and no server.',
  )
  .argument('[files...]', 'YAML or JSON, as in Git or from kubectl get; none, or -, reads standard input')
  .option('-n, --namespace <name>', 'for objects that name none')
  .option('--cluster <name>', 'what to call the cluster in which the agents run now', 'main')
  .option('--namespaced', "write Crossplane 2's namespaced kinds in place of claims")
  .addOption(new Option('--address <url>', 'your Terraform Enterprise, if the operator uses one').env('TFE_ADDRESS'))
  .action(async (files: string[], options: MigrateOptions) => {
    const { migrate } = await import('./migrate/run');
    await migrate(files, options);
  });
