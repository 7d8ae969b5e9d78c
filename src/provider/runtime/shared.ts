/** Things that many objects use at once, such as a watch. Each is opened for its first user and closed after its last. */
export class Shared<T> {
  readonly #open = new Map<string, { value: T; users: Set<string> }>();
  readonly #held = new Map<string, Map<string, string>>();

  constructor(private readonly close?: (value: T) => void) {}

  /** A user holds one thing in each of its slots, so asking for another key lets go of the one before. */
  hold(user: string, key: string, open: () => T, slot = ''): T {
    const entry = this.#open.get(key) ?? { value: open(), users: new Set<string>() };
    this.#open.set(key, entry);
    entry.users.add(user);
    const slots = this.#held.get(user) ?? new Map<string, string>();
    const previous = slots.get(slot);
    this.#held.set(user, slots.set(slot, key));
    if (previous !== undefined && ![...slots.values()].includes(previous)) this.#leave(user, previous);
    return entry.value;
  }

  /** Lets go of what the user holds, in all its slots or in some. */
  release(user: string, inSlot: (slot: string) => boolean = () => true): void {
    const slots = this.#held.get(user);
    for (const [slot, key] of slots ?? []) {
      if (!inSlot(slot)) continue;
      slots?.delete(slot);
      this.#leave(user, key);
    }
    if (slots?.size === 0) this.#held.delete(user);
  }

  usersOf(key: string): string[] {
    return [...(this.#open.get(key)?.users ?? [])];
  }

  all(): T[] {
    return [...this.#open.values()].map(({ value }) => value);
  }

  #leave(user: string, key: string): void {
    const entry = this.#open.get(key);
    entry?.users.delete(user);
    if (entry?.users.size !== 0) return;
    this.#open.delete(key);
    this.close?.(entry.value);
  }
}
