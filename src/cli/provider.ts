import { setFlagsFromString } from 'node:v8';
import { Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, durationMs } from '../../apis/duration';

interface Flags {
  debug: boolean;
  leaderElection: boolean;
  poll: number;
  maxReconcileRate: number;
  metricsAddress: string;
  namespace: string;
}

/** A flag that is on when given, or when its variable is true. Commander would take `false` there for on as well. */
function toggle(flags: string, description: string, variable: string): Option {
  return new Option(`${flags} [true|false]`, description)
    .env(variable)
    .preset('true')
    .default(false)
    .argParser(parseBoolean);
}

export const providerCommand = new Command('provider')
  .description('Run the Crossplane provider. It uses KUBECONFIG, or else its ServiceAccount.')
  .addOption(toggle('-d, --debug', 'log more', 'PROVIDER_DEBUG'))
  .addOption(
    toggle('-l, --leader-election', 'act only while holding the Lease, so that replicas can run', 'LEADER_ELECTION'),
  )
  .addOption(
    new Option('--poll <duration>', 'how often to check pools and tokens for drift')
      .env('PROVIDER_POLL')
      .default(60_000, '1m')
      .argParser(parsePoll),
  )
  .addOption(
    new Option('--max-reconcile-rate <number>', 'how many pools and tokens to check a second')
      .env('PROVIDER_MAX_RECONCILE_RATE')
      .default(10)
      .argParser(parseRate),
  )
  .addOption(
    new Option('--metrics-address <address>', 'where to serve /metrics, /healthz and /readyz')
      .env('PROVIDER_METRICS_ADDRESS')
      .default(':8080'),
  )
  .addOption(
    new Option('--namespace <name>', "where to keep the provider's own records")
      .env('POD_NAMESPACE')
      .default('crossplane-system'),
  )
  .action(async ({ poll, ...flags }: Flags) => {
    // The provider mostly waits, so it can afford to collect garbage often. That saves a quarter of its memory.
    setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=20 --optimize-for-size');
    // V8's optimizing compilers take 10 MiB for our code and 35 for undici's parser. Both are fast enough without.
    setFlagsFromString('--no-opt --no-maglev --no-wasm-tier-up --no-wasm-dynamic-tiering');
    const { runProvider } = await import('../provider/provider');
    await runProvider({ ...flags, pollMs: poll });
  });

function parseBoolean(text: string): boolean {
  if (!/^(true|false|t|f|1|0|)$/i.test(text)) throw new InvalidArgumentError('Give true or false.');
  return /^[t1]/i.test(text);
}

function parsePoll(text: string): number {
  const ms = DURATION_PATTERN.test(text) ? durationMs(text) : 0;
  if (ms < 1_000) throw new InvalidArgumentError('Give a duration of 1s or more, like 90s or 5m.');
  return ms;
}

function parseRate(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('Give a number above 0.');
  return Number(text);
}
