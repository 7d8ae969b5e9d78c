import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { LOOPBACK, type Reservation, reservePort } from './ports';

/** A TCP relay to a loopback server. Breaking it loses that server for its own users only. */
export class Link {
  readonly #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  readonly #sockets = new Set<Socket>();
  /** Connections that lost bytes to silence, and so can never be used again. */
  readonly #stranded = new Set<Socket>();
  #silent = false;

  private constructor(
    private readonly target: URL,
    private readonly reservation: Reservation,
  ) {}

  static async start(targetUrl: string): Promise<Link> {
    const link = new Link(new URL(targetUrl), await reservePort());
    await link.restore();
    return link;
  }

  get url(): string {
    return `${this.target.protocol}//${LOOPBACK}:${this.reservation.port}`;
  }

  /** Resets every connection and refuses new ones, as a stopped server does. */
  cut(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Keeps connections open and accepts new ones, but passes nothing on, as a lost network does. */
  async blackHole(): Promise<void> {
    this.#silent = true;
    for (const socket of this.#sockets) this.#strand(socket);
    await this.#listen();
  }

  /** Relays again. Connections that sat through silence are reset. */
  async restore(): Promise<void> {
    this.#silent = false;
    for (const socket of this.#stranded) socket.destroy();
    await this.#listen();
  }

  stop(): void {
    this.cut();
    this.reservation.release();
  }

  async #listen(): Promise<void> {
    if (!this.#server.listening) await once(this.#server.listen(this.reservation.port, LOOPBACK), 'listening');
  }

  #accept(near: Socket): void {
    this.#track(near);
    if (this.#silent) return this.#strand(near);
    const far = this.#track(connect({ host: LOOPBACK, port: Number(this.target.port), noDelay: true }));
    near.pipe(far).pipe(near);
    near.once('close', () => far.destroy());
    far.once('close', () => this.#stranded.has(near) || near.destroySoon());
  }

  #strand(socket: Socket): void {
    this.#stranded.add(socket);
    socket.unpipe().resume();
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket
      .on('error', () => socket.destroy())
      .once('close', () => {
        this.#sockets.delete(socket);
        this.#stranded.delete(socket);
      });
  }
}
