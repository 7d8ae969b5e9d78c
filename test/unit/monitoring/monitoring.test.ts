import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { findPrograms } from '../../../src/sandbox/clusters/binaries';
import { alerts, dashboardQueries, healthCheck, kedaQuery } from '../../support/monitoring';

const folder = mkdtempSync(join(tmpdir(), 'tfagents-monitoring-'));
let programs;
beforeAll(async () => {
  programs = await findPrograms({ title: 'Lua', programs: ['lua'], packages: ['lua'] });
}, 300_000);
afterAll(() => rmSync(folder, { recursive: true }));

// promtool is not on conda-forge. CI installs it, and elsewhere these tests run if it is on PATH.
const withPromtool = test.runIf(process.env.CI || !spawnSync('promtool', ['--version']).error);

function promtool(unitTest) {
  const file = join(folder, 'test.yaml');
  writeFileSync(file, stringify({ rule_files: [resolve('examples/monitoring/alerts.yaml')], tests: [unitTest] }));
  const { stdout, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' });
  return stdout + stderr;
}

const pool = 'fleet="default/prod",pool="builds"';
/** For each alert: a series, its values while all is well, and its values while the alert should fire. */
const CASES = {
  TfagentsRunsWaiting: [`tfagents_pool_wait_seconds{${pool}}`, '20+0x60', '301+60x60'],
  TfagentsPoolAtItsCap: [`tfagents_pool_limited{${pool},field="maxReplicas"}`, '_x45 1+0x15', '1+0x60'],
  TfagentsClusterFailing: [`tfagents_cluster_failing{${pool},cluster="a"}`, '0+0x55 1+0x5', '1+0x60'],
  TfagentsFleetDegraded: [`tfagents_pool_degraded{${pool}}`, '0+0x60', '1+0x60'],
  TfagentsReadingStale: [`tfagents_pool_reading_age_seconds{${pool},list="runs"}`, '9+0x60', '0+60x60'],
  TfagentsRateLimited: ['tfagents_hcp_requests_total{organization="acme",code="429"}', '3+0x60', '0+2x60'],
  TfagentsTokenOld: ['tfagents_token_age_seconds{resource="t"}', '86400+60x60', '9000000+60x60'],
  TfagentsNoLeader: ['tfagents_workqueue_depth{kind="AgentPool"}', '0+0x60', '0+0x30'],
};

withPromtool.each(alerts.map(({ alert }) => alert))('%s fires for its fault, and not otherwise', (alert) => {
  const [series, well, unwell] = CASES[alert];
  const expr = `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`;
  for (const [values, value] of [
    [well, 0],
    [unwell, 1],
  ]) {
    const promql_expr_test = [{ expr, eval_time: '60m', exp_samples: [{ labels: '{}', value }] }];
    expect(promtool({ interval: '1m', input_series: [{ series, values }], promql_expr_test })).toContain('SUCCESS');
  }
});

withPromtool.each([...dashboardQueries, kedaQuery])('%s finds data', (query) => {
  const input_series = [
    ...['waiting_runs', 'busy_agents', 'desired_agents', 'wait_seconds'].map(
      (name) => `tfagents_pool_${name}{${pool}}`,
    ),
    `tfagents_cluster_agents{${pool},cluster="a",state="idle"}`,
    `tfagents_cluster_failing{${pool},cluster="a"}`,
    'tfagents_hcp_requests_total{organization="acme",budget="general",code="200"}',
    'tfagents_hcp_request_budget_per_minute{organization="acme",budget="general"}',
    'tfagents_token_age_seconds{fleet="default/prod"}',
    ...['0.01', '+Inf'].map((le) => `tfagents_function_duration_seconds_bucket{le="${le}"}`),
    ...['exists', 'synced'].map((name) => `crossplane_managed_resource_${name}{gvk="k"}`),
  ].map((series) => ({ series, values: '1+1x10' }));
  const promql_expr_test = [
    { expr: `count((${query}) >= 0)`, eval_time: '10m', exp_samples: [{ labels: '{}', value: 1 }] },
  ];
  expect(promtool({ interval: '1m', input_series, promql_expr_test })).toContain('SUCCESS');
});

test.each([
  ['a new fleet', 'kind = "AgentFleet"', 'Progressing'],
  ['a config', 'kind = "ClusterProviderConfig"', 'Healthy'],
  [
    'a ready fleet',
    'status = {conditions = {{type = "Ready", status = "True"}, {type = "Degraded", status = "False"}}}',
    'Healthy',
  ],
  [
    'a region down',
    'status = {conditions = {{type = "Ready", status = "True"}, {type = "Degraded", status = "True"}}}',
    'Degraded',
  ],
  [
    'a failed sync',
    'status = {conditions = {{type = "Synced", status = "False", reason = "ReconcileError"}}}',
    'Degraded',
  ],
  ['a pause', 'status = {conditions = {{type = "Synced", status = "False", reason = "ReconcilePaused"}}}', 'Suspended'],
])("Argo CD's health check judges %s", (_what, fields, health) => {
  const script = `obj = {${fields}}\nio.write((function()\n${healthCheck}\nend)().status)`;
  expect(spawnSync(programs.lua, ['-e', script], { encoding: 'utf8' }).stdout).toBe(health);
});
