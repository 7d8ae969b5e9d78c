const LABEL_LENGTH = 63;

/** Hands out DNS labels that differ from each other, though the operator's names may differ only in case or `_`. */
export class Names {
  readonly #taken = new Set<string>();

  take(...parts: string[]): string {
    const slug =
      parts
        .join('-')
        .normalize('NFKD')
        .replace(/\p{M}/gu, '')
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, '-')
        .replace(/^-|-$/g, '') || 'unnamed';
    for (let number = 1; ; number++) {
      const suffix = number === 1 ? '' : `-${number}`;
      const name = slug.slice(0, LABEL_LENGTH - suffix.length).replace(/-$/, '') + suffix;
      if (this.#taken.has(name)) continue;
      this.#taken.add(name);
      return name;
    }
  }
}
