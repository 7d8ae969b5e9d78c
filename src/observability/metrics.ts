import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';

/** Splits a Go-style listen address, in which `:8080` means every interface. */
export function parseListenAddress(address: string): { host: string | undefined; port: number } {
  const match = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(address);
  if (!match) throw new Error(`"${address}" is not a listen address like 127.0.0.1:8080 or :8080`);
  return { host: match[1] ?? (match[2] || undefined), port: Number(match[3]) };
}

/** Serves `/metrics`, `/healthz` and `/readyz`. */
export async function serveMetrics(address: string, registry: Registry, isReady: () => boolean): Promise<Server> {
  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0];
    if (path === '/metrics') {
      registry.metrics().then(
        (text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text),
        () => response.writeHead(500).end(),
      );
    } else if (path === '/healthz' || (path === '/readyz' && isReady())) response.end('ok\n');
    else response.writeHead(path === '/readyz' ? 503 : 404).end();
  });
  server.listen(parseListenAddress(address));
  await once(server, 'listening').catch((cause: unknown) => {
    throw new Error(`cannot serve metrics on "${address}"`, { cause });
  });
  return server;
}
