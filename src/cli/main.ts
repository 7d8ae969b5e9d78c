#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../observability/errors';

process.noDeprecation = true; // client-node loads punycode, for which newer Node versions print two lines.

const program = new Command('tfagents').description(
  'Run the agents of one HCP Terraform agent pool across several Kubernetes clusters.',
);

// Each command file declares its flags and imports its libraries only once it runs.
program.addCommand((await import('./provider')).providerCommand);
program.addCommand((await import('./function')).functionCommand);
program.addCommand((await import('./sandbox')).sandboxCommand);
program.addCommand((await import('./status')).statusCommand);
program.addCommand((await import('./migrate')).migrateCommand);
program.addCommand((await import('./cluster-access')).clusterAccessCommand);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
