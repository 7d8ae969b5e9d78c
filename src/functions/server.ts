import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type ListenOptions, type Socket } from 'node:net';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { type handleUnaryCall, type MethodDefinition, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { Histogram, Registry } from 'prom-client';
import { messageOf } from '../observability/errors';
import type { Logger } from '../observability/log';
import { parseListenAddress, serveMetrics } from '../observability/metrics';
import { discardRequest } from './memory';
import { runFunction } from './run-function';

/** Crossplane tries them in this order. Their messages are the same on the wire. */
const PROTOCOL_VERSIONS = ['v1', 'v1beta1'];
const SHUTDOWN_GRACE_MS = 5_000;
/** One is answered while the next arrives. More would only wait in our memory, so clients hold them back. */
const MAX_CALLS_A_CONNECTION = 2;

export interface ServerOptions {
  network: 'tcp' | 'tcp4' | 'tcp6' | 'unix';
  address: string;
  tlsServerCertsDir?: string;
  insecure?: boolean;
  /** In MiB. */
  maxRecvMessageSize: number;
  /** Empty for no metrics or probes. */
  metricsAddress: string;
}

export interface FunctionServer {
  /** Takes no more calls, and resolves once those under way are answered. */
  stop(): Promise<void>;
}

export async function serveFunction(options: ServerOptions, log: Logger): Promise<FunctionServer> {
  const registry = new Registry();
  const grpc = new Server({
    'grpc.max_receive_message_length': options.maxRecvMessageSize * 1024 * 1024,
    'grpc.max_concurrent_streams': MAX_CALLS_A_CONNECTION,
    'grpc.enable_channelz': 0,
  });
  const run = handler(registry, log);
  for (const version of PROTOCOL_VERSIONS) grpc.addService({ run: methodOf(version) }, { run });

  // Node's listener understands `:9443` as Go does, with IPv6 or without; that of grpc-js does not.
  const injector = grpc.createConnectionInjector(credentialsOf(options));
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
    injector.injectConnection(socket);
  });
  listener.listen(listenOptionsOf(options));
  await once(listener, 'listening').catch((cause: unknown) => {
    throw new Error(`cannot listen on "${options.address}"`, { cause });
  });
  const metrics = options.metricsAddress
    ? await serveMetrics(options.metricsAddress, registry, () => listener.listening)
    : undefined;
  log.info('Serving the function', { address: options.address, insecure: Boolean(options.insecure) });

  return {
    async stop() {
      const deadline = setTimeout(() => sockets.forEach((socket) => socket.destroy()), SHUTDOWN_GRACE_MS);
      await Promise.all([once(listener.close(), 'close'), new Promise((resolve) => grpc.tryShutdown(resolve))]);
      clearTimeout(deadline);
      metrics?.close().closeAllConnections();
    },
  };
}

function handler(registry: Registry, log: Logger): handleUnaryCall<Buffer, Buffer> {
  const duration = new Histogram({
    name: 'tfagents_function_duration_seconds',
    help: 'Time to answer one RunFunction request, by outcome: success, fatal or malformed.',
    labelNames: ['outcome'],
    buckets: [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1],
    registers: [registry],
  });
  // Requests carry Secrets' data, so only their tag and size are ever logged.
  return ({ request }, reply) => {
    const finish = duration.startTimer();
    try {
      const { response, tag, fatal } = runFunction(request);
      finish({ outcome: fatal ? 'fatal' : 'success' });
      log.debug('Ran the function', { tag, bytes: request.length, fatal: fatal?.message });
      reply(null, response);
    } catch (error) {
      finish({ outcome: 'malformed' });
      log.warn('Cannot decode a request', { bytes: request.length, error: messageOf(error) });
      reply({ code: status.INVALID_ARGUMENT, details: 'the request is not a valid RunFunctionRequest' });
    }
    discardRequest(request.length);
  };
}

function methodOf(version: string): MethodDefinition<Buffer, Buffer> {
  const unchanged = (bytes: Buffer): Buffer => bytes;
  return {
    path: `/apiextensions.fn.proto.${version}.FunctionRunnerService/RunFunction`,
    requestStream: false,
    responseStream: false,
    requestSerialize: unchanged,
    requestDeserialize: unchanged,
    responseSerialize: unchanged,
    responseDeserialize: unchanged,
  };
}

function credentialsOf({ insecure, tlsServerCertsDir: folder }: ServerOptions): ServerCredentials {
  if (insecure) return ServerCredentials.createInsecure();
  if (!folder) throw new Error('no certificates: set TLS_SERVER_CERTS_DIR or --tls-server-certs-dir, or --insecure');
  try {
    const read = (file: string): Buffer => readFileSync(join(folder, file));
    const [ca, cert, key] = [read('ca.crt'), read('tls.crt'), read('tls.key')];
    // Left to grpc-js, a damaged file would show only as failing handshakes.
    createSecureContext({ cert, key });
    new X509Certificate(ca);
    return ServerCredentials.createSsl(ca, [{ cert_chain: cert, private_key: key }], true);
  } catch (cause) {
    throw new Error(`cannot load the certificates in "${folder}"`, { cause });
  }
}

function listenOptionsOf({ network, address }: ServerOptions): ListenOptions {
  if (network === 'unix') return { path: address };
  const { host, port } = parseListenAddress(address);
  return { host: host ?? { tcp: undefined, tcp4: '0.0.0.0', tcp6: '::' }[network], port, ipv6Only: network === 'tcp6' };
}
