import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { ClusterConfig, ProviderConfigSpec, SecretKeyRef } from '../../../apis/provider-config';
import { firstFew } from '../../observability/errors';
import { Target } from '../clusters/target';
import { ratesFor } from '../hcp/budget';
import { normalAddress } from '../hcp/client';
import type { Organization } from '../hcp/organization';
import { isDeleting } from '../kube/objects';
import type { Home } from '../runtime/home';
import { type Managed, tenantOf, uidOf } from '../runtime/managed';
import { Shared } from '../runtime/shared';
import type { Account, Accounts } from '../scaling/accounts';
import { matchesWildcard } from '../wildcard';
import { type Config, configKey, configKeyFor, type Configs } from './configs';
import type { Credentials } from './credentials';

const MAX_CA_BUNDLE_BYTES = 512 * 1024;

interface Services {
  home: Home;
  homeKubeConfig: KubeConfig;
  configs: Configs;
  credentials: Credentials;
  accounts: Accounts;
  beforeWrite: () => void;
}

/** Opens what a resource's config lets it reach. Clients and watches are shared by all who have the same credentials. */
export class Connections {
  readonly targets = new Shared<Target>((target) => target.close());

  constructor(readonly services: Services) {}

  async open(resource: Managed): Promise<Connection> {
    const key = configKeyFor(resource);
    const config = this.services.configs.get(key);
    if (!config) throw new Error(`${key} does not exist`);
    if (config.invalid) throw new Error(`${key} is invalid: ${config.invalid}`);
    const { allowedNamespaces, credentials, caBundleSecretRef, clusters = [], ...spec } = config.spec;
    const tenant = tenantOf(resource);
    if (tenant && allowedNamespaces && !allowedNamespaces.includes(tenant)) {
      throw new Error(`namespace "${tenant}" is not in the allowedNamespaces of ${key}`);
    }

    const read = (ref: SecretKeyRef, what: string): Promise<string> =>
      this.services.credentials
        .read(config, ref, isDeleting(resource) || isDeleting(config))
        .catch((cause: unknown) => {
          throw new Error(`cannot get ${what} of ${key}`, { cause });
        });
    const token = await read(credentials.secretRef, 'the API token');
    const caBundle = caBundleSecretRef && certificatesIn(await read(caBundleSecretRef, 'the CA bundle'));
    const controlPlanes = spec.controlPlanes ?? 1 + clusters.filter(({ peer, lost }) => peer && !lost).length;
    const account = this.services.accounts.hold(uidOf(resource), {
      address: normalAddress(spec.address),
      organization: spec.organization,
      token,
      caBundle,
      proxy: spec.proxy,
      rates: ratesFor(spec.runListRequestsPerMinute, controlPlanes),
    });
    return new Connection({ resource, config, account, caBundle, read, connections: this });
  }

  release(resource: Managed): void {
    this.services.accounts.release(uidOf(resource));
    this.targets.release(uidOf(resource));
  }
}

interface Opened {
  resource: Managed;
  config: Config;
  account: Account;
  caBundle: string | undefined;
  read: (ref: SecretKeyRef, what: string) => Promise<string>;
  connections: Connections;
}

/** One resource's way to HCP Terraform and to its config's clusters. */
export class Connection {
  readonly spec: ProviderConfigSpec;
  readonly account: Account;
  readonly hcp: Organization;
  readonly address: string;
  readonly caBundle: string | undefined;

  constructor(private readonly opened: Opened) {
    this.spec = opened.config.spec;
    this.account = opened.account;
    this.hcp = opened.account.hcp;
    this.address = this.hcp.client.address;
    this.caBundle = opened.caBundle;
  }

  /** Without a name, the config's first. */
  cluster(name: string | undefined): ClusterConfig {
    const { clusters = [] } = this.spec;
    const found = name === undefined ? clusters[0] : clusters.find((cluster) => cluster.name === name);
    if (found) return found;
    const key = configKey(this.opened.config);
    if (clusters.length === 0) throw new Error(`${key} has no clusters`);
    const advice = isDeleting(this.opened.resource) ? '; put it back, with lost: true if it was destroyed' : '';
    throw new Error(`${key} has no cluster "${name}", only ${firstFew(clusters.map((c) => c.name))}${advice}`);
  }

  async target({ name, namespace, credentials }: ClusterConfig): Promise<Target> {
    const { resource, config, read, connections } = this.opened;
    const { home, homeKubeConfig, beforeWrite } = connections.services;
    const source =
      credentials?.secretRef && (await read(credentials.secretRef, `the kubeconfig for cluster "${name}"`));
    try {
      if (!source && config.metadata.namespace) throw new Error('a namespaced config cannot use InjectedIdentity');
      if (!source && namespace === home.namespace) {
        throw new Error(
          `agents cannot run in the provider's namespace "${namespace}", where they could mount its Secrets`,
        );
      }
      const access = source ?? homeKubeConfig;
      const key = [uidOf(config), name, namespace].join();
      const target = connections.targets.hold(
        uidOf(resource),
        key,
        () => new Target(namespace, access, beforeWrite),
        name,
      );
      target.use(access);
      return target;
    } catch (cause) {
      throw new Error(`cannot use cluster "${name}"`, { cause });
    }
  }

  /** Stops watching a cluster that has become a peer or is lost. */
  leave({ name }: ClusterConfig): void {
    this.opened.connections.targets.release(uidOf(this.opened.resource), (slot) => slot === name);
  }

  allowPoolName(name: string): void {
    if (this.spec.allowedPoolNames?.some((pattern) => matchesWildcard(pattern, name)) === false) {
      throw new Error(`agent pool "${name}" is not in the allowedPoolNames of ${configKey(this.opened.config)}`);
    }
  }

  async allowPoolId(id: string): Promise<void> {
    if (!this.spec.allowedPoolNames) return;
    const name = await this.account.poolName(id);
    if (name) this.allowPoolName(name);
    else if (!isDeleting(this.opened.resource))
      throw new Error(`agent pool "${id}" does not exist, or the API token lacks permission to see it`);
  }
}

/** Only the certificates: the bundle is copied to agents, and people's files also hold private keys. */
function certificatesIn(text: string): string {
  if (text.length > MAX_CA_BUNDLE_BYTES)
    throw new Error(`the CA bundle is larger than ${MAX_CA_BUNDLE_BYTES / 1024} KiB`);
  const blocks = text.replaceAll('\r', '').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!blocks) throw new Error('the CA bundle holds no PEM certificate');
  return `${blocks.join('\n')}\n`;
}
