import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Below the range from which the system numbers outgoing connections and listeners on port 0. */
const FIRST_PORT = 20_000;
const PAIRS = 6_000;

export interface Reservation {
  port: number;
  release: () => void;
}

/**
 * Finds a free port that no other sandbox will take, even while nothing listens on it. Ports go in pairs: whoever
 * listens on the odd one owns the even one. The system releases that lock however its holder ends.
 */
export async function reservePort(): Promise<Reservation> {
  for (;;) {
    const port = FIRST_PORT + 2 * randomInt(PAIRS);
    const lock = await listenIfFree(port + 1);
    const probe = lock && (await listenIfFree(port));
    if (lock && probe) {
      await once(probe.close(), 'close');
      return { port, release: () => void lock.close() };
    }
    lock?.close();
  }
}

async function listenIfFree(port: number): Promise<Server | undefined> {
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
    return server;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'EADDRINUSE') return undefined;
    throw new Error(`cannot listen on ${LOOPBACK}; in a new network namespace, run "ip link set lo up"`, { cause });
  }
}
