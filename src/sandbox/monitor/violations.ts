export type Check =
  | 'interrupted-run'
  | 'early-revocation'
  | 'foreign-removed'
  | 'second-pool'
  | 'reused-pod'
  | 'leak'
  | 'floor'
  | 'ceiling'
  | 'quiet';

export interface Violation {
  check: Check;
  /** Never holds a secret. */
  message: string;
  at: number;
}

/** What a violation concerns, by which it can be excused. */
export interface Subject {
  tokenId?: string;
  cluster?: string;
  pod?: string;
}

/** Each distinct violation, once. An excuse holds whether it is given before or after the fact. */
export class Violations {
  readonly #byMessage = new Map<string, { violation: Violation; tags: string[] }>();
  readonly #excused = new Set<string>();

  add(check: Check, message: string, subject: Subject = {}): void {
    if (this.#byMessage.has(message)) return;
    this.#byMessage.set(message, { violation: { check, message, at: Date.now() }, tags: tagsOf(subject) });
  }

  excuse(subject: Subject): void {
    for (const tag of tagsOf(subject)) this.#excused.add(tag);
  }

  unexcused(): Violation[] {
    return [...this.#byMessage.values()]
      .filter(({ tags }) => !tags.some((tag) => this.#excused.has(tag)))
      .map(({ violation }) => violation);
  }
}

function tagsOf(subject: Subject): string[] {
  return Object.entries(subject).flatMap(([kind, name]) => (name === undefined ? [] : [`${kind}/${name}`]));
}
