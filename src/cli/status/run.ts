import * as z from 'zod';
import { dnsLabel, objectName } from '../../../apis/fields';
import { messageOf } from '../../observability/errors';
import { failedTo } from '../../provider/hcp/errors';
import type { Selection } from '../../provider/kube/client';
import { checkAddress, checkArgument } from '../arguments';
import { type KubeconfigOptions, type Session, withCluster } from '../kubeconfig';
import { redraw } from '../redraw';
import { diagnose, ownCause } from './diagnosis';
import type { Fleet } from './fleet';
import { readRun } from './read-run';
import { listFleets, type Listing } from './source';
import { printable, renderFleets } from './table';
import { personalToken } from './token';
import { type Frame, watchFleets } from './watch';

const runId = z
  .string()
  .trim()
  .regex(/^run-[A-Za-z0-9]+$/, "must be a run's ID, like run-CZcmD7eagjhyX0vN");

export interface StatusOptions extends KubeconfigOptions {
  namespace?: string;
  allNamespaces?: boolean;
  output: 'table' | 'json';
  watch?: boolean;
  run?: string;
  address?: string;
}

interface Found extends Listing {
  selection: Selection;
  /** What was looked for, as it follows "no fleet": `in namespace "platform"`. */
  where: string;
}

export async function status(name: string | undefined, options: StatusOptions): Promise<void> {
  checkArgument("the fleet's name", objectName.optional(), name);
  checkArgument('--namespace', dnsLabel.optional(), options.namespace);
  if (options.run !== undefined) return explainRun(checkArgument('--run', runId, options.run), name, options);

  await withCluster(options, async (session) => {
    const { fleets, types, selection, where } = await find(session, name, options);
    if (options.watch) return follow(watchFleets(session.client, types, selection), where, options);
    if (name !== undefined && fleets.length === 0) throw new Error(`there is no fleet ${where}`);
    console.log(render(fleets, where, options));
  });
}

async function find(session: Session, name: string | undefined, options: StatusOptions): Promise<Found> {
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? session.namespace);
  const selection = { namespace, fieldSelector: name && `metadata.name=${name}` };
  const listing = await listFleets(session.client, selection).catch(failedTo(`list fleets in ${session.label}`));
  for (const { apiVersion } of listing.forbidden)
    console.error(`warning: you may not list the fleets of ${apiVersion}`);
  const where = `${name ? `named "${name}" ` : ''}${namespace ? `in namespace "${namespace}" (-A looks in all)` : 'in any namespace'}`;
  return { ...listing, selection, where };
}

function render(fleets: Fleet[], where: string, { output, watch, allNamespaces }: StatusOptions): string {
  if (output === 'json') return JSON.stringify({ fleets }, undefined, watch ? undefined : 2);
  // Node's own answer honours NO_COLOR and a dumb terminal.
  const color = process.stdout.isTTY && process.stdout.hasColors();
  return renderFleets(fleets, { color: Boolean(color), namespaces: allNamespaces }) || `There is no fleet ${where}.`;
}

/** Redraws a terminal. Anywhere else it appends, and only what differs from the last. */
async function follow(frames: AsyncIterable<Frame>, where: string, options: StatusOptions): Promise<void> {
  // As when `head` has read enough.
  process.stdout.on('error', () => process.exit());
  const isTable = options.output === 'table';
  let last = { text: '', warning: '' };
  for await (const { fleets, error } of frames) {
    const text = render(fleets, where, options);
    const warning = error ? `warning: this may be out of date; reconnecting after: ${printable(messageOf(error))}` : '';
    // A frame that is taller than the terminal would lose its top, so the warning goes last.
    if (isTable && process.stdout.isTTY) redraw(`${text}\n\n${warning}`.trimEnd());
    else {
      if (text !== last.text) console.log(isTable ? `${text}\n` : text);
      if (warning && !last.warning) console.error(warning);
    }
    last = { text, warning };
  }
}

async function explainRun(id: string, name: string | undefined, options: StatusOptions): Promise<void> {
  const address = checkAddress(options.address);
  const run = await readRun(id, address, personalToken(address));
  // Whoever has no access to the control plane still learns of the causes that lie elsewhere.
  const own = ownCause(run);
  const findings = own
    ? [own]
    : await withCluster(options, async (session) => {
        const { fleets, where } = await find(session, name, options);
        return diagnose(run, fleets, where);
      });
  if (options.output === 'json') return console.log(JSON.stringify({ run, findings }, undefined, 2));
  console.log(printable(`${id} in workspace "${run.workspace.name}" is ${run.status}.`));
  for (const { cause, message } of findings) console.log(`${cause}: ${printable(message)}`);
}
