import { promisify } from 'node:util';
import { Client, credentials, type handleUnaryCall, Server, ServerCredentials } from '@grpc/grpc-js';
import { messageOf } from '../../observability/errors';
import type { Certificate } from '../clusters/certificate';
import { LOOPBACK } from '../clusters/ports';
import { type FunctionRequest, type FunctionResponse, runFunction } from './protocol';

const CALL_TIMEOUT_MS = 120_000;

/** A composition function in this process. It must pass on the `desired` and `context` that it wants kept. */
export type FunctionHandler = (request: FunctionRequest) => FunctionResponse | Promise<FunctionResponse>;

/** Calls one function over mutual TLS. Like Crossplane, it waits for a function that is down. */
export class FunctionClient {
  readonly #client: Client;

  constructor(address: string, { cert, key }: Certificate) {
    const tls = credentials.createSsl(Buffer.from(cert), Buffer.from(key), Buffer.from(cert));
    this.#client = new Client(address, tls, {
      // TLS does not allow an IP address as the server's name.
      'grpc.ssl_target_name_override': 'localhost',
      'grpc.enable_http_proxy': 0,
      'grpc.max_reconnect_backoff_ms': 1_000,
    });
  }

  async run(request: FunctionRequest): Promise<FunctionResponse> {
    const { path, requestSerialize, responseDeserialize } = runFunction;
    const deadline = Date.now() + CALL_TIMEOUT_MS;
    await promisify(this.#client.waitForReady.bind(this.#client))(deadline);
    return new Promise((resolve, reject) => {
      this.#client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request,
        { deadline },
        (error, reply) => (error ? reject(error) : resolve(reply ?? {})),
      );
    });
  }

  close(): void {
    this.#client.close();
  }
}

export async function serveFunction(
  handler: FunctionHandler,
  { cert, key }: Certificate,
): Promise<{ address: string; stop: () => void }> {
  const serve: handleUnaryCall<FunctionRequest, FunctionResponse> = ({ request }, reply) => {
    Promise.resolve(request)
      .then(handler)
      .then(
        (response) => reply(null, { ...response, meta: { tag: request.meta?.tag, ...response.meta } }),
        (error: unknown) => reply({ details: messageOf(error) }),
      );
  };
  const server = new Server();
  server.addService({ runFunction }, { runFunction: serve });
  const pair = { cert_chain: Buffer.from(cert), private_key: Buffer.from(key) };
  const tls = ServerCredentials.createSsl(Buffer.from(cert), [pair], true);
  const port = await promisify(server.bindAsync.bind(server))(`${LOOPBACK}:0`, tls);
  return { address: `${LOOPBACK}:${port}`, stop: () => server.forceShutdown() };
}
