import { randomUUID } from 'node:crypto';
import type { Account } from '../scaling/accounts';
import type { Feed } from '../scaling/feed';
import type { Trouble } from '../scaling/health';
import { lastingFailure } from '../scaling/news';

/** The feeds of pools that a share has moved away from, but in which it still has agents. */
export class EarlierPools {
  readonly #followed = new Map<string, { account: Account; feed: Feed; stop: () => void }>();

  constructor(private readonly onReading: () => void) {}

  /** Follows these pools and no others. */
  follow(account: Account, poolIds: string[]): void {
    this.leave((id, through) => through !== account || !poolIds.includes(id));
    for (const id of poolIds) {
      if (this.#followed.has(id)) continue;
      const user = randomUUID();
      const feed = account.follow(user, id);
      const unlisten = feed.listen(this.onReading);
      const stop = (): void => {
        unlisten();
        account.unfollow(user);
      };
      this.#followed.set(id, { account, feed, stop });
    }
  }

  leave(which: (poolId: string, account: Account) => boolean = () => true): void {
    for (const [id, { account, stop }] of this.#followed) {
      if (!which(id, account)) continue;
      stop();
      this.#followed.delete(id);
    }
  }

  feedOf(poolId: string): Feed | undefined {
    return this.#followed.get(poolId)?.feed;
  }

  get trouble(): Trouble | undefined {
    for (const [id, { feed }] of this.#followed) {
      const failure = lastingFailure([feed.agentFailure], Date.now());
      if (!failure) continue;
      const message = `its agents in the earlier pool "${id}" stay, because they may be busy: ${failure.message}`;
      return { reason: 'StaleReading', message };
    }
    return undefined;
  }
}
