import picocolors from 'picocolors';
import { keyOf } from '../../provider/kube/objects';
import type { Fleet } from './fleet';

type Colors = ReturnType<typeof picocolors.createColors>;
type Paint = (text: string) => string;
type Cell = string | number | undefined | [text: string, paint: Paint];

const GAP = '  ';

export interface TableOptions {
  color: boolean;
  /** Names each fleet with its namespace. */
  namespaces?: boolean;
}

/** A table of the fleets, one of their clusters, and a line for each problem. It has no final newline. */
export function renderFleets(fleets: Fleet[], { color, namespaces }: TableOptions): string {
  const colors = picocolors.createColors(color);
  const nameOf = (fleet: Fleet): string => (namespaces ? keyOf(fleet) : fleet.name);
  const demands = fleets.map((fleet): Cell[] => {
    const { waiting, busy, external, desired, limitedBy } = fleet.demand ?? {};
    const limit: Cell = limitedBy ? [limitedBy, colors.yellow] : undefined;
    return [nameOf(fleet), fleet.agentPoolId, stateOf(fleet, colors), waiting, busy, external, desired, limit];
  });
  const clusters = fleets.flatMap((fleet) =>
    fleet.clusters.map(({ name, state, desired, registered, outdated, draining, reason }): Cell[] => {
      const paint =
        state === 'Healthy' ? colors.green : ['Failing', 'Lost'].includes(state) ? colors.red : colors.yellow;
      return [nameOf(fleet), name, [state, paint], desired, registered, outdated, draining, reason];
    }),
  );
  const problems = fleets.flatMap((fleet) =>
    fleet.problems.map(({ reason, message }) =>
      [nameOf(fleet), colors.yellow(printable(reason)), printable(message)].filter(Boolean).join(': '),
    ),
  );
  return [
    table(['FLEET', 'POOL', 'STATE', 'WAITING', 'BUSY', 'EXTERNAL', 'DESIRED', 'LIMITED BY'], demands, colors),
    table(['FLEET', 'CLUSTER', 'STATE', 'DESIRED', 'REGISTERED', 'OUTDATED', 'DRAINING', 'REASON'], clusters, colors),
    problems.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Messages repeat what tenants and servers wrote, which must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

function stateOf({ deleting, ready, problems }: Fleet, colors: Colors): Cell {
  if (deleting) return ['Deleting', colors.yellow];
  if (!ready) return ['NotReady', colors.red];
  return problems.length > 0 ? ['Degraded', colors.yellow] : ['Ready', colors.green];
}

function table(headings: string[], rows: Cell[][], colors: Colors): string {
  if (rows.length === 0) return '';
  const lines = [headings.map((heading): Cell => [heading, colors.bold]), ...rows].map((row) =>
    row.map((cell) => {
      const [text, paint] = Array.isArray(cell) ? cell : [String(cell ?? ''), String];
      return { text: printable(text) || '-', paint };
    }),
  );
  const widths = headings.map((_, column) => Math.max(...lines.map((line) => line[column]!.text.length)));
  return lines
    .map((line) => line.map(({ text, paint }, column) => paint(text) + ' '.repeat(widths[column]! - text.length)))
    .map((cells) => cells.join(GAP).trimEnd())
    .join('\n');
}
