import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { pods, secrets, secretText } from '../../src/provider/kube/objects';
import { createCertificate } from '../../src/sandbox/clusters/certificate';
import { namespaces } from '../../src/sandbox/clusters/kinds';
import { agentTemplate, expectAgents, expectCondition } from '../support/expectations';
import { eventually, namespacedFleets, useSandbox } from '../support/harness';

const test = useSandbox();
const twoAgents = { replicas: 2, clusters: [{ name: 'a' }, { name: 'b' }] };
const namespaced = { scope: 'namespaced' };

describe.concurrent('a tenant', () => {
  test('outside allowedNamespaces gets nothing, by claim or by resource', async ({ scenario }) => {
    const s = await scenario({ config: { allowedNamespaces: ['team-a'] } });
    const refusal = new RegExp(`namespace "${s.namespace}" is not in the allowedNamespaces`);
    // A claim's own labels cannot speak for another namespace.
    const fleet = await s.fleet('prod', {}, { labels: { 'crossplane.io/claim-namespace': 'team-a' } });
    await expectCondition(fleet, 'Degraded', 'True', refusal);
    await expectCondition(
      await s.managed('AgentPool', 'pool', { forProvider: {} }, namespaced),
      'Synced',
      'False',
      refusal,
    );
    expect(s.hcp.requests()).toEqual([]);
    await s.config.patch({ spec: { allowedNamespaces: [s.namespace] } });
    await fleet.ready();
  });

  test('cannot reach a pool outside allowedPoolNames by name, ID, import or rename', async ({ scenario }) => {
    const s = await scenario({ config: { allowedPoolNames: ['team-a-*'] } });
    const { id } = s.hcp.addPool('finance');
    const refusal = /agent pool "finance" is not in the allowedPoolNames/;
    const imported = { ...namespaced, annotations: { 'crossplane.io/external-name': id } };
    const secret = { writeConnectionSecretToRef: { name: 'loot' } };
    const attempts = await Promise.all([
      s.managed('AgentPool', 'by-name', { forProvider: { name: 'finance', adoptExisting: true } }, namespaced),
      s.managed('AgentPool', 'imported', { forProvider: { name: 'team-a-mine' } }, imported),
      s.managed('AgentToken', 'by-id', { forProvider: { agentPoolId: id }, ...secret }, namespaced),
      s.managed(
        'AgentDeployment',
        'by-id',
        { forProvider: { agentPoolId: id, agentTokenRef: { name: 'by-id' } } },
        namespaced,
      ),
    ]);
    for (const attempt of attempts) await expectCondition(attempt, 'Synced', 'False', refusal);
    await expectCondition(await s.fleet('prod', { pool: { id } }), 'Degraded', 'True', refusal);
    expect(s.hcp.writes()).toEqual([]);

    const own = await s.managed('AgentPool', 'own', { forProvider: { name: 'team-a-prod' } }, namespaced);
    await own.ready();
    await own.patch({ spec: { forProvider: { name: 'payroll' } } });
    await expectCondition(own, 'Synced', 'False', /"payroll" is not in the allowedPoolNames/);
    expect(s.hcp.pools().map(({ name }) => name)).toEqual(['finance', 'team-a-prod']);
  });

  test("cannot use its own config to read another namespace or to borrow the provider's identity", async ({
    scenario,
  }) => {
    const s = await scenario();
    const own = { ...namespaced, configKind: 'ProviderConfig' };
    const pool = await s.managed('AgentPool', 'pool', { forProvider: {} }, own);
    await pool.ready();
    const config = await s.namespacedConfig('ProviderConfig');
    await s.patchCluster('a', { credentials: { source: 'InjectedIdentity' } }, config);
    const forProvider = { cluster: 'a', agentPoolIdRef: { name: 'pool' }, agentTokenRef: { name: 'token' } };
    const deployment = await s.managed('AgentDeployment', 'agents', { forProvider }, own);
    await expectCondition(deployment, 'Synced', 'False', /a namespaced config cannot use InjectedIdentity/);

    await config.patch({ spec: { credentials: { secretRef: s.apiTokenSecret().ref } } });
    await expectCondition(pool, 'Synced', 'False', /Secret "crossplane-system\/.*" is outside the config's namespace/);
  });

  test("cannot refer to another namespace's pool or token, or take its workloads", async ({ scenario }) => {
    const [owner, other] = await Promise.all([scenario({ clusters: ['a'] }), scenario({ clusters: ['a'] })]);
    const fleet = await owner.fleet('prod', {});
    await fleet.ready();
    owner.monitor.armFloor(1);
    const { pool, 'token-default': token } = await fleet.composed();
    const theirs = { labels: { 'crossplane.io/claim-namespace': other.namespace } };
    const providerConfigRef = { name: owner.namespace };
    const agentPoolId = owner.hcp.pool('prod').id;

    const byRef = { providerConfigRef, forProvider: { agentPoolIdRef: { name: pool.metadata.name } } };
    await expectCondition(
      await other.managed('AgentToken', 'token', byRef, theirs),
      'Synced',
      'False',
      /another namespace's claim/,
    );
    const borrowing = { agentPoolId, agentTokenRef: { name: token.metadata.name } };
    const borrower = await other.managed(
      'AgentDeployment',
      'borrower',
      { providerConfigRef, forProvider: borrowing },
      theirs,
    );
    await expectCondition(borrower, 'Synced', 'False', /AgentToken ".*" belongs to another namespace's claim/);
    const impostor = { providerConfigRef, forProvider: { ...borrowing, fleetId: `${owner.namespace}/prod` } };
    await expectCondition(
      await other.managed('AgentDeployment', 'impostor', impostor, theirs),
      'Ready',
      'False',
      /another namespace's fleet/,
    );

    const tokens = [{ name: 'vms', writeConnectionSecretToRef: { name: 'planted', namespace: owner.namespace } }];
    await expectCondition(await other.fleet('planter', { tokens }), 'Degraded', 'True', /namespace/);
    expect(await owner.secret('planted').find()).toBeUndefined();
    expect(owner.podCounts()).toEqual({ a: 1 });
  });

  test("cannot mount another fleet's token or the provider's ServiceAccount", async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    s.monitor.expectPools(2);
    await (await s.fleet('victim', {})).ready();
    const { name } = (await s.cluster('a').list(secrets)).find((secret) => secretText(secret, 'token')).metadata;
    const templates = [
      [
        agentTemplate({ envFrom: [{ secretRef: { name } }] }),
        /envFrom.secretRef.name names one of the provider's own Secrets/,
      ],
      [
        { spec: { volumes: [{ name: 'v', projected: { sources: [{ secret: { name } }] } }] } },
        /projected.* names one of/,
      ],
      [{ spec: { serviceAccountName: 'provider-tfagents' } }, /serviceAccountName.*the provider's own identity/],
      [
        { spec: { volumes: [{ name: 'v', secret: { secretName: 'provider-tfagents' } }] } },
        /secretName.*the provider's own identity/,
      ],
    ];
    for (const [podTemplate, refusal] of templates) {
      await expectCondition(await s.fleet('thief', { podTemplate }), 'Degraded', 'True', refusal);
    }
    expect(s.podCounts()).toEqual({ a: 1 });
  });

  test('cannot make the provider run a program or read a file through a kubeconfig', async ({ scenario, sandbox }) => {
    const s = await scenario({ clusters: ['a'] });
    const marker = join(sandbox.workspace.folder, 'ran');
    const file = sandbox.workspace.write('private-token', s.cluster('a').token);
    const users = {
      exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'touch', args: [marker] },
      'auth-provider': { name: 'gcp', config: { 'cmd-path': 'touch', 'cmd-args': marker } },
      tokenFile: file,
      'token-file': file,
      'client-key': file,
    };
    let fleet;
    for (const [field, value] of Object.entries(users)) {
      await s.setKubeconfig(
        'a',
        stringify({ ...parse(s.cluster('a').kubeconfig), users: [{ name: 'hub', user: { [field]: value } }] }),
      );
      fleet ??= await s.fleet('prod', {});
      await expectCondition(
        fleet,
        'Degraded',
        'True',
        new RegExp(`uses "${field}", but may hold inline credentials only`),
      );
    }
    expect([existsSync(marker), s.podCounts()]).toEqual([false, { a: 0 }]);
  });

  test.runIf(namespacedFleets)('can bring its own config, within its namespace', async ({ scenario }) => {
    const s = await scenario();
    await s.fleet('prod', twoAgents, { ...namespaced, configKind: 'ProviderConfig' });
    await expectAgents(s, { a: 1, b: 1 });
  });
});

describe.concurrent('an administrator', () => {
  test("can run agents beside the provider with InjectedIdentity, but not in the provider's namespace", async ({
    scenario,
  }) => {
    const s = await scenario({
      clusters: { hub: { config: { credentials: { source: 'InjectedIdentity' }, namespace: 'crossplane-system' } } },
    });
    const fleet = await s.fleet('prod', {});
    await expectCondition(fleet, 'Degraded', 'True', /agents cannot run in the provider's namespace/);
    await s.patchCluster('hub', { namespace: s.cluster('hub').namespace });
    await expectAgents(s, { hub: 1 });
  });

  test('can enforce the baseline Pod Security level, and restricted with a user ID', async ({ scenario }) => {
    const s = await scenario();
    for (const [cluster, level] of [
      ['a', 'baseline'],
      ['b', 'restricted'],
    ]) {
      const labels = { 'pod-security.kubernetes.io/enforce': level };
      await s
        .cluster(cluster)
        .client.patch(namespaces, { name: s.cluster(cluster).namespace }, { metadata: { labels } });
    }
    const fleet = await s.fleet('prod', { clusters: twoAgents.clusters });
    await expectCondition(fleet, 'Degraded', 'True', /cluster "b".*PodSecurity/);
    expect(s.agentCounts().b).toBe(0);
    await s.patchCluster('b', { podTemplate: { spec: { securityContext: { runAsNonRoot: true, runAsUser: 999 } } } });
    await eventually(() => s.agentCounts().a > 0 && s.agentCounts().b === 1);
  });

  test('can add a private CA with no restart, and agents roll to each new bundle', async ({ scenario }) => {
    const [tls, next] = await Promise.all([createCertificate(), createCertificate()]);
    const s = await scenario({ hcp: { tls } });
    const fleet = await s.fleet('prod', twoAgents);
    await expectCondition(fleet, 'Degraded', 'True', /self.signed certificate/);

    s.monitor.addSecret("the CA's key", tls.key);
    const bundle = s.secret('ca');
    await bundle.apply({ stringData: { 'ca.crt': (tls.key + tls.cert).replaceAll('\n', '\r\n') } });
    await s.config.patch({ spec: { caBundleSecretRef: { ...bundle.ref, key: 'ca.crt' } } });
    const expectBundle = (text) =>
      eventually(async () => {
        for (const cluster of s.clusters) {
          const [{ spec }, ...others] = await cluster.list(pods);
          expect(others).toEqual([]);
          expect(spec.containers[0].env).toContainEqual({
            name: 'SSL_CERT_DIR',
            value: '/etc/ssl/certs:/etc/tfagents/ca',
          });
          expect(spec.containers[0].volumeMounts).toMatchObject([{ mountPath: '/etc/tfagents/ca' }]);
          const bundles = (await cluster.list(secrets)).filter(({ data }) => data['ca.crt']);
          expect(bundles.map((secret) => [secret.metadata.name, secretText(secret, 'ca.crt')])).toEqual([
            [spec.volumes[0].secret.secretName, text],
          ]);
        }
        expect(s.agentCounts()).toEqual({ a: 1, b: 1 });
      });
    await expectBundle(tls.cert);
    s.monitor.armFloor(2);
    await bundle.apply({ stringData: { 'ca.crt': tls.cert + next.cert } });
    await expectBundle(tls.cert + next.cert);
  });

  test("can send the provider through a proxy, and one cluster's agents through another", async ({
    scenario,
    onTestFinished,
  }) => {
    const tls = await createCertificate();
    const s = await scenario({ hcp: { tls } });
    const proxy = await startProxy(Number(new URL(s.hcp.address).port), 'robot:hunter2hunter2');
    onTestFinished(proxy.stop);
    s.monitor.addSecret("a proxy's password", 'hunter2hunter2');
    await s.secret('ca').apply({ stringData: { 'ca.crt': tls.cert } });
    const agentProxy = {
      httpProxy: 'http://127.0.0.1:2',
      httpsProxy: 'http://agent:hunter2hunter2@127.0.0.1:1',
      noProxy: '.svc',
    };
    await s.patchCluster('b', { proxy: agentProxy });
    const through = (credentials, noProxy = '') =>
      s.config.patch({
        spec: {
          caBundleSecretRef: { ...s.secret('ca').ref, key: 'ca.crt' },
          proxy: { httpsProxy: `http://${credentials}@127.0.0.1:${proxy.port}`, noProxy },
        },
      });

    await through('intruder:hunter2hunter2');
    const fleet = await s.fleet('prod', twoAgents);
    await expectCondition(fleet, 'Degraded', 'True', /Proxy.*407/i);
    expect(s.hcp.requests()).toEqual([]);
    await through('robot:hunter2hunter2');
    await expectAgents(s, { a: 1, b: 1 });
    expect(proxy.tunnels()).toBeGreaterThan(0);
    const [a, b] = s.clusters.map(({ nodes, namespace }) => nodes.pods(namespace)[0].env);
    expect(b).toMatchObject({
      HTTP_PROXY: agentProxy.httpProxy,
      HTTPS_PROXY: agentProxy.httpsProxy,
      https_proxy: agentProxy.httpsProxy,
      NO_PROXY: '.svc',
    });
    expect(Object.keys(a).filter((name) => /proxy/i.test(name))).toEqual([]);

    proxy.stop();
    await through('robot:hunter2hunter2', 'example.invalid, 127.0.0.1');
    await s.fleet('prod', { ...twoAgents, pool: { name: 'direct' } });
    await eventually(() => s.hcp.pool('direct') !== undefined);
  });

  test('can send the provider through a proxy to a server without TLS', async ({ scenario, onTestFinished }) => {
    const s = await scenario();
    const proxy = await startProxy(Number(new URL(s.hcp.address).port), 'robot:secret');
    onTestFinished(proxy.stop);
    await s.config.patch({ spec: { proxy: { httpProxy: `http://robot:secret@127.0.0.1:${proxy.port}` } } });
    await s.fleet('prod', twoAgents);
    await expectAgents(s, { a: 1, b: 1 });
    expect(proxy.tunnels()).toBeGreaterThan(0);
  });
});

/** Tunnels to one loopback port, for those who know the password. */
async function startProxy(port, credentials) {
  const sockets = new Set();
  const server = createServer().on('connect', (request, near) => {
    near.on('error', () => near.destroy());
    if (request.headers['proxy-authorization'] !== `Basic ${btoa(credentials)}`)
      return near.end('HTTP/1.1 407 No\r\n\r\n');
    const far = connect(port, '127.0.0.1', () => near.write('HTTP/1.1 200 OK\r\n\r\n')).on('error', () =>
      near.destroy(),
    );
    sockets.add(near.pipe(far).pipe(near));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port: server.address().port, tunnels: () => sockets.size, stop };
}
