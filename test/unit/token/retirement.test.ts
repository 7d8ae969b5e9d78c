import { describe, expect, test } from 'vitest';
import { ANNOTATION } from '../../../src/provider/marks';
import { blankLedger } from '../../../src/provider/token/ledger';
import { retire } from '../../../src/provider/token/retirement';

const HOUR_MS = 3_600_000;
const OUR_POD = 'prod-db2312e9-ac8d83-0223f3b1-7d686dc4dd-jqw5k';

/** What becomes of a replaced token, given what the cluster's API server and HCP Terraform answer. Caches are empty. */
async function fateOf({
  published = false,
  hoursAgo = 0,
  overlap,
  agents = [],
  complete = true,
  used = true,
  agentCount = agents.length,
  cluster,
}) {
  const places = cluster ? [{ cluster: 'a', namespace: 'agents' }] : [];
  const token = { id: 'at-old', poolId: 'apool-1', published, places, retiredAt: Date.now() - hoursAgo * HOUR_MS };
  const target = {
    problem: cluster?.problem,
    secrets: { all: () => [] },
    client: { list: async ({ plural }) => ({ items: cluster[plural] ?? [] }) },
  };
  const hcp = { pools: { get: async () => ({ agentCount }) }, agents: { list: async () => ({ agents, complete }) } };
  let [ledger, revoked] = [{ ...blankLedger(''), tokens: [token] }, false];
  const book = {
    pass: {
      resource: { metadata: {}, spec: { forProvider: { rotation: { overlap } } } },
      connection: { hcp, cluster: () => cluster, target: async () => target },
      events: { normal() {} },
      revisit() {},
    },
    exclusively: (_token, work) => work(),
    placesOf: () => places,
    listed: async () => [{ id: token.id, used }],
    revoke: async () => (revoked = true),
    change: async (edit) => (ledger = edit(ledger)),
  };
  await retire(book, token, 'us');
  if (revoked) return 'revoked';
  return ledger.tokens.length > 0 ? 'kept' : 'handed over';
}

describe("a cluster's replaced token", () => {
  const secretOf = (plane) => ({
    metadata: { annotations: { [ANNOTATION.owner]: 'uid', [ANNOTATION.controlPlane]: plane } },
  });
  const pod = (phase) => ({ metadata: { name: OUR_POD, deletionTimestamp: 'earlier' }, status: { phase } });

  test.each([
    ['kept', 'a terminating Pod that no cache shows has it', { pods: [pod('Running')] }],
    ['kept', 'its Secret could still start a Pod', { secrets: [secretOf('us')] }],
    ['kept', 'the cluster cannot be asked', { problem: 'cannot reach its API server' }],
    ['revoked', 'its Pods have ended', { pods: [pod('Succeeded')] }],
    ['revoked', 'the cluster is lost', { lost: true, pods: [pod('Running')] }],
    ['handed over', 'another control plane has taken its workloads', { secrets: [secretOf('them')] }],
    ['handed over', 'the cluster has become a peer', { peer: true }],
  ])('is %s when %s', async (fate, _, cluster) => {
    expect(await fateOf({ cluster })).toBe(fate);
  });
});

describe('a published token that was replaced', () => {
  const vm = (status) => [{ name: 'vm-1', status }];

  test.each([
    ['kept', 'its overlap lasts, even with no agent', { overlap: '168h', hoursAgo: 167 }],
    ['revoked', 'its overlap is over, even with a busy agent', { overlap: '168h', hoursAgo: 169, agents: vm('busy') }],
    ['kept', 'idle outside agents have had less than a day', { hoursAgo: 23, agents: vm('idle') }],
    ['revoked', 'idle outside agents have had a day', { hoursAgo: 25, agents: vm('idle') }],
    ['kept', 'an outside agent is busy after that day', { hoursAgo: 25, agents: vm('busy') }],
    ['kept', 'an outside agent may be busy', { hoursAgo: 25, agents: vm('unknown') }],
    ['kept', 'the agent list is partial', { hoursAgo: 25, complete: false }],
    ['kept', 'the pool counts an agent that has not pinged since an outage', { hoursAgo: 25, agentCount: 1 }],
    ['revoked', 'only our own agents are busy', { agents: [{ name: OUR_POD, status: 'busy' }] }],
    ['revoked', 'no agent ever used it', { used: false, agents: vm('busy') }],
  ])('is %s when %s', async (fate, _, situation) => {
    expect(await fateOf({ published: true, ...situation })).toBe(fate);
  });
});
