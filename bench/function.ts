// Times the function over mutual TLS, beside function-go-templating when FUNCTION_GO_TEMPLATING_BIN names it.
import { deepStrictEqual } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { networkInterfaces } from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client, credentials } from '@grpc/grpc-js';
import { CLAIM_NAME, CLAIM_NAMESPACE, FLEET_GROUPS, VERSION } from '../apis/names';
import { isObject } from '../apis/pod-template';
import { withoutEmptyObjects } from '../src/functions/fleet/json';
import { runFunction as answer } from '../src/functions/run-function';
import { type Certificate, createCertificate } from '../src/sandbox/clusters/certificate';
import { LOOPBACK } from '../src/sandbox/clusters/ports';
import type { Command, Process } from '../src/sandbox/clusters/process';
import { Workspace } from '../src/sandbox/clusters/workspace';
import { type FunctionRequest, type Json, runFunction } from '../src/sandbox/crossplane/protocol';
import { type Benchmark, type Figure, formatFigure, percentile } from './support/figures';
import { builtExecutable } from './support/sandbox';
import { usageOf } from './support/usage';

/** Clusters in the fleet, and how many times faster than function-go-templating we mean to be. */
const SIZES = [{ clusters: 3, speedUp: 3 }, { clusters: 10 }, { clusters: 30, speedUp: 5 }];
/** The servers take turns, so that whatever else the machine is doing falls on both. */
const ROUNDS = 10;
const CALLS_A_ROUND = 100;
const WARM_UP_CALLS = 500;
const SUSTAINED = { seconds: 20, callers: 10, clusters: 30, peakMiB: 100 };

interface Started {
  name: string;
  address: string;
  child: Process;
}

interface Server extends Started {
  input?: Json;
  call: (request: Buffer) => Promise<Buffer>;
}

export const run: Benchmark = async () => {
  const workspace = new Workspace();
  try {
    const certificate = await createCertificate();
    const tls = workspace.writeCertificate('tls', certificate);
    const args = [builtExecutable(), 'function', '--metrics-address='];
    const ours = await connect(
      await start(workspace, tls, { name: 'tfagents', file: process.execPath, args }),
      certificate,
    );
    const peer = await startGoTemplating(workspace, tls);
    const servers = peer ? [ours, { ...(await connect(peer, certificate)), input: GO_TEMPLATE_INPUT }] : [ours];
    const figures: Figure[] = [];
    for (const size of SIZES) figures.push(...(await timeCalls(servers, size)));
    for (const server of servers)
      figures.push(...(await sustain(server, server === ours ? SUSTAINED.peakMiB : undefined)));
    return figures;
  } finally {
    await workspace.close();
  }
};

/** Starts the binary that FUNCTION_GO_TEMPLATING_BIN names, if any. */
export async function startGoTemplating(workspace: Workspace, tlsFolder: string): Promise<Started | undefined> {
  const file = process.env.FUNCTION_GO_TEMPLATING_BIN;
  if (!file) return undefined;
  if (
    !Object.values(networkInterfaces())
      .flat()
      .every((address) => address?.internal)
  ) {
    throw new Error('function-go-templating serves metrics on every interface: use a loopback-only network namespace');
  }
  return start(workspace, tlsFolder, { name: 'function-go-templating', file, args: [] });
}

async function start(workspace: Workspace, tlsFolder: string, { name, file, args }: Command): Promise<Started> {
  const address = `${LOOPBACK}:${await workspace.port()}`;
  const env = { TLS_SERVER_CERTS_DIR: tlsFolder };
  return { name, address, child: workspace.spawn({ name, file, args: [...args, `--address=${address}`], env }) };
}

/** The client neither encodes nor decodes, so that it adds as little as it can to either server's time. */
async function connect(server: Started, certificate: Certificate): Promise<Server> {
  const [cert, key] = [Buffer.from(certificate.cert), Buffer.from(certificate.key)];
  const options = { 'grpc.ssl_target_name_override': 'localhost', 'grpc.enable_http_proxy': 0 };
  const client = new Client(server.address, credentials.createSsl(cert, key, cert), options);
  void server.child.exited.then(() => client.close());
  await server.child.ready(() => promisify(client.waitForReady.bind(client))(Date.now() + 1_000));
  const unchanged = (bytes: Buffer): Buffer => bytes;
  const call = (request: Buffer): Promise<Buffer> =>
    new Promise((resolve, reject) => {
      client.makeUnaryRequest(runFunction.path, unchanged, unchanged, request, (error, response) =>
        error ? reject(error) : resolve(response!),
      );
    });
  return { ...server, call };
}

async function timeCalls(servers: Server[], { clusters, speedUp }: (typeof SIZES)[number]): Promise<Figure[]> {
  const fleet = runningFleet(clusters);
  const expected = runFunction.responseDeserialize(answer(runFunction.requestSerialize(fleet)).response).desired;
  const runs = servers.map((server) => ({
    ...server,
    request: runFunction.requestSerialize({ ...fleet, input: server.input }),
    times: [] as number[],
  }));
  for (const { call, request } of runs) {
    const { desired } = runFunction.responseDeserialize(await call(request));
    // function-go-templating leaves `annotations: {}` where it has taken its own out.
    deepStrictEqual(withoutEmptyObjects(desired?.resources), expected?.resources);
    deepStrictEqual(desired?.composite?.resource?.status, expected?.composite?.resource?.status);
    for (let calls = 0; calls < WARM_UP_CALLS; calls++) await call(request);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { call, request, times } of runs) {
      for (let calls = 0; calls < CALLS_A_ROUND; calls++) {
        const started = performance.now();
        await call(request);
        times.push(performance.now() - started);
      }
    }
  }
  const [ours, theirs] = runs.map(({ times }) => percentile(times, 50));
  return [
    { name: `${clusters} clusters, request`, value: runs[0]!.request.length / 1_000, unit: 'kB' },
    ...runs.flatMap(({ name, times }) =>
      [50, 95].map((p) => ({ name: `${clusters} clusters, ${name}, p${p}`, value: percentile(times, p), unit: 'ms' })),
    ),
    ...(theirs ? [{ name: `${clusters} clusters, speed-up at p50`, value: theirs / ours!, atLeast: speedUp }] : []),
  ];
}

async function sustain({ name, input, call, child }: Server, atMost?: number): Promise<Figure[]> {
  const request = runFunction.requestSerialize({ ...runningFleet(SUSTAINED.clusters), input });
  const deadline = performance.now() + SUSTAINED.seconds * 1_000;
  let calls = 0;
  const caller = async (): Promise<void> => {
    for (; performance.now() < deadline; calls++) await call(request);
  };
  await Promise.all(Array.from({ length: SUSTAINED.callers }, caller));
  return [
    { name: `sustained, ${name}`, value: calls / SUSTAINED.seconds, unit: 'calls/s' },
    { name: `sustained, ${name}, peak memory`, value: usageOf(child.pid).peakMiB, unit: 'MiB', atMost },
  ];
}

/** The request for a claim whose resources all exist and are ready, with what the API server and Crossplane add. */
function runningFleet(size: number): FunctionRequest {
  const names = Array.from({ length: size }, (_, index) => `region-${index}`);
  const labels = { [CLAIM_NAME]: 'prod', [CLAIM_NAMESPACE]: 'platform', 'crossplane.io/composite': 'prod-x7k2p' };
  const owner = { apiVersion: `${FLEET_GROUPS.cluster}/${VERSION}`, kind: 'XAgentFleet' };
  const metadata = { name: 'prod-x7k2p', uid: randomUUID(), labels };
  const spec = {
    autoscaling: { maxReplicas: 200, spareReplicas: 2 },
    podTemplate: {
      spec: { containers: [{ name: 'tfc-agent', resources: { requests: { cpu: '1', memory: '2Gi' } } }] },
    },
    clusters: names.map((name) => ({ name, weight: 2 })),
    claimRef: { apiVersion: owner.apiVersion, kind: 'AgentFleet', name: 'prod', namespace: 'platform' },
    compositionRef: { name: 'xagentfleets' },
  };
  const first = runFunction.requestSerialize({ observed: { composite: { resource: { metadata, spec } } } });
  const composed = Object.entries(runFunction.responseDeserialize(answer(first).response).desired?.resources ?? {});

  const counts = { desired: 4, registered: 4, outdated: 0, draining: 0 };
  const tokenId = 'at-8Jb2mPq4Xw7nRt5c';
  const clusters = names.map((name) => ({ name, state: 'Healthy', ...counts, tokenId, reason: '', message: '' }));
  const demand = { waiting: 0, busy: 3 * size, external: 0, desired: 4 * size, limitedBy: '' };
  const agentPoolId = 'apool-Zk3vY9dLs6HfQe1a';
  const reported: Record<string, Json> = {
    AgentPool: { id: agentPoolId, name: 'prod', organizationScoped: true, demand, clusters },
    AgentToken: { id: tokenId, createdAt: TIME },
    AgentDeployment: { cluster: 'region-0', namespace: 'tfc-agents', selector: 'tfagents.crossplane.io/share=1f3a9c' },
  };
  const resourceRefs: Json[] = [];
  const resources = composed.map(([key, { resource }]): [string, { resource: Json }] => {
    const { apiVersion, kind, metadata: own } = resource as { apiVersion: string; kind: string; metadata: Json };
    resourceRefs.push({ apiVersion, kind, name: own.name });
    const annotations = {
      ...(own.annotations as Json),
      'crossplane.io/composition-resource-name': key,
      'crossplane.io/external-name': kind === 'AgentPool' ? agentPoolId : tokenId,
    };
    const ownerReferences = [{ ...owner, name: metadata.name, uid: metadata.uid, controller: true }];
    const status = {
      atProvider: reported[kind],
      conditions: conditions('Ready', 'Synced', ...(kind === 'AgentPool' ? ['Serving'] : [])),
      deletionPolicy: 'Delete',
      observedGeneration: 2,
    };
    const applied = { ...resource, metadata: { name: own.name, labels, annotations, ownerReferences } };
    return [key, { resource: stored(applied, status) }];
  });
  const status = { agentPoolId, demand, clusters, conditions: conditions('Ready', 'Synced', 'Responsive') };
  const composite = { resource: stored({ ...owner, metadata, spec: { ...spec, resourceRefs } }, status) };
  return { meta: { tag: randomUUID() }, observed: { composite, resources: Object.fromEntries(resources) } };
}

const TIME = '2026-03-02T09:30:00Z';

function conditions(...types: string[]): Json[] {
  return types.map((type) => ({ type, status: 'True', reason: 'Available', lastTransitionTime: TIME }));
}

/** An object as the API server returns it after Crossplane has applied it and a controller has reported on it. */
function stored(applied: Json & { metadata: Json }, status: Json): Json {
  const fieldsOf = (value: unknown): Json =>
    isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [`f:${key}`, fieldsOf(each)])) : {};
  const finalizers = ['finalizer.managedresource.crossplane.io'];
  const managedFields = [
    { manager: `apiextensions.crossplane.io/composed/${'5e'.repeat(32)}`, operation: 'Apply', fields: applied },
    { manager: 'provider-tfagents', operation: 'Update', fields: { metadata: { finalizers } } },
    { manager: 'provider-tfagents', operation: 'Update', subresource: 'status', fields: { status } },
  ].map(({ fields, ...entry }) => ({
    ...entry,
    apiVersion: applied.apiVersion,
    time: TIME,
    fieldsType: 'FieldsV1',
    fieldsV1: fieldsOf(fields),
  }));
  const added = { uid: randomUUID(), resourceVersion: '48213', generation: 2, creationTimestamp: TIME };
  return { ...applied, metadata: { ...added, ...applied.metadata, finalizers, managedFields }, status };
}

/** The same resources, readiness and status. It validates nothing and reports no conditions, so it does less. */
const GO_TEMPLATE = `
{{- $xr := .observed.composite.resource }}
{{- $all := .observed.resources }}
{{- $claim := index $xr.metadata.labels "${CLAIM_NAME}" }}
{{- $id := printf "%s/%s" (index $xr.metadata.labels "${CLAIM_NAMESPACE}") $claim }}
{{- $pool := $all.pool.resource }}
{{- define "head" }}
---
apiVersion: tfagents.crossplane.io/v1alpha1
metadata:
  name: {{ (index .all .key).resource.metadata.name }}
  annotations:
    {{ setResourceNameAnnotation .key }}
    gotemplating.fn.crossplane.io/ready: "{{ (getResourceCondition "Ready" (index .all .key)).Status }}"
{{- end }}
{{- template "head" dict "all" $all "key" "pool" }}
    tfagents.crossplane.io/shares: "{{ len $xr.spec.clusters }}"
kind: AgentPool
spec:
  providerConfigRef: {name: default}
  managementPolicies: ["*"]
  forProvider: {name: {{ $claim }}, fleetId: {{ $id }}, autoscaling: {{ toJson $xr.spec.autoscaling }}}
{{- range $xr.spec.clusters }}
{{- $token := print "token-" .name }}
{{- template "head" dict "all" $all "key" $token }}
kind: AgentToken
spec:
  providerConfigRef: {name: default}
  managementPolicies: ["*"]
  forProvider:
    agentPoolIdRef: {name: {{ $pool.metadata.name }}, policy: {resolve: Always}}
    description: {{ $id }} in {{ .name }}
    cluster: {{ .name }}
    fleetId: {{ $id }}
{{- template "head" dict "all" $all "key" (print "agents-" .name) }}
kind: AgentDeployment
spec:
  providerConfigRef: {name: default}
  managementPolicies: ["*"]
  forProvider:
    agentPoolIdRef: {name: {{ $pool.metadata.name }}, policy: {resolve: Always}}
    agentTokenRef: {name: {{ (index $all $token).resource.metadata.name }}}
    cluster: {{ .name }}
    mode: {{ $xr.spec.mode | default "Deployment" }}
    evictionProtection: {{ $xr.spec.evictionProtection | default "Busy" }}
    podTemplate: {{ toJson $xr.spec.podTemplate }}
    autoscaling: {weight: {{ .weight | default 1 }}}
    fleetId: {{ $id }}
{{- end }}
---
apiVersion: {{ $xr.apiVersion }}
kind: {{ $xr.kind }}
status:
  agentPoolId: {{ $pool.status.atProvider.id }}
  demand: {{ toJson $pool.status.atProvider.demand }}
  clusters: {{ toJson $pool.status.atProvider.clusters }}
  deletionPolicy: {{ $pool.status.deletionPolicy }}
`;

const GO_TEMPLATE_INPUT = {
  apiVersion: 'gotemplating.fn.crossplane.io/v1beta1',
  kind: 'GoTemplate',
  source: 'Inline',
  inline: { template: GO_TEMPLATE },
};

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await run([])).map(formatFigure).join('\n'));
