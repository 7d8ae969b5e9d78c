import { isDeleting, type Pod } from '../../src/provider/kube/objects';
import { summaryOf } from '../../src/sandbox/handle';
import type { Scenario } from '../../src/sandbox/scenario';

const MAX_LINES = 20;
const MAX_WIDTH = 400;

/** What someone needs to see when a test has failed. */
export async function dump(scenario: Scenario): Promise<string> {
  const sections: [title: string, lines: string[]][] = [];
  for (const tenant of scenario.tenants) {
    const objects = (await tenant.objects()).filter(({ kind }) => kind !== 'ProviderConfigUsage');
    const warnings = (await tenant.events()).filter(({ type }) => type === 'Warning');
    sections.push(
      [`Objects in ${tenant.plane.name}`, objects.map(summaryOf).reverse()],
      ['Warnings', warnings.map(({ involvedObject: on, reason, message }) => `${on.name} ${reason}: ${message}`)],
    );
    // The provider is shared, so the end of its log is often about other tests.
    const names = [tenant.namespace, ...objects.flatMap(({ metadata }) => (metadata.namespace ? [] : [metadata.name]))];
    for (const program of tenant.plane.programs) {
      const lines = program.log().split('\n').filter(Boolean);
      const own = lines.filter((line) => names.some((name) => line.includes(name)));
      const state = program.running ? '' : ' (not running)';
      sections.push([`Log of ${program.name}${state}`, program.running && own.length > 0 ? own : lines]);
    }
  }
  const { hcp } = scenario;
  sections.push(
    ['Pods', scenario.clusters.flatMap((region) => region.pods().map((pod) => `${region.name}: ${describePod(pod)}`))],
    ['Pools', hcp.pools().map(({ id, name }) => `${name} ${id}, ${hcp.tokens(id).length} tokens`)],
    ['Agents', hcp.agents().map(({ name, status, token }) => `${name} ${status} ${token.id}`)],
    [
      'Runs',
      [...new Set(hcp.runs().map(({ status }) => status))].map(
        (status) => `${hcp.runs().filter((run) => run.status === status).length} ${status}`,
      ),
    ],
  );
  return sections.flatMap(([title, lines]) => (lines.length > 0 ? section(title, lines) : [])).join('\n');
}

function section(title: string, lines: string[]): string[] {
  const heading = lines.length > MAX_LINES ? `${title}, the last ${MAX_LINES} of ${lines.length}:` : `${title}:`;
  return [heading, ...lines.slice(-MAX_LINES).map((line) => `  ${line.slice(0, MAX_WIDTH)}`)];
}

function describePod(pod: Pod): string {
  const waiting = pod.status?.containerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting?.reason;
  const blocked = pod.status?.conditions?.find(({ status }) => status === 'False')?.reason;
  return [pod.metadata.name, pod.status?.phase, waiting ?? blocked, isDeleting(pod) && 'Terminating']
    .filter(Boolean)
    .join(' ');
}
