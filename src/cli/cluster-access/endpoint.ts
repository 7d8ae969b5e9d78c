import { readFileSync } from 'node:fs';
import type { Cluster } from '@kubernetes/client-node';
import type { Endpoint } from './manifests';

/**
 * How the control plane reaches and recognises a cluster. The person's way of verifying holds for the person's address
 * only, and not verifying is never passed on: the cluster's own authority serves in both cases.
 */
export function endpointOf(own: Cluster, server: string | undefined, clusterAuthority: string | undefined): Endpoint {
  if (server !== undefined || own.skipTLSVerify) return { server: server ?? own.server, authority: clusterAuthority };
  const authority = own.caFile ? readFileSync(own.caFile, 'base64') : own.caData;
  return { server: own.server, authority, serverName: own.tlsServerName };
}

export function isLoopback(server: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(new URL(server).hostname);
}
