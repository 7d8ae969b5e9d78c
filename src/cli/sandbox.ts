import { Command } from 'commander';
import type { SandboxFlags } from './sandbox/run';

export const sandboxCommand = new Command('sandbox')
  .summary('Run the product on local clusters, and play the demo.')
  .description(
    'Start a control plane, three clusters and a simulated HCP Terraform on loopback, and play the demo. ' +
      'It then keeps running for kubectl, until Ctrl-C.',
  )
  .option('--no-demo', 'start with no fleet, to try your own claims and Compositions')
  .option('--exit', 'stop when the demo ends')
  .action(async (flags: SandboxFlags) => {
    const { runSandbox } = await import('./sandbox/run');
    await runSandbox(flags);
  });
