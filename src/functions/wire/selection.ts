/** Which parts of an object to decode. On a list it applies to every item. */
export interface Selection {
  readonly fields: readonly SelectedField[];
  /** Whether fields that are not listed are decoded. */
  readonly others: boolean;
}

export interface SelectedField {
  readonly name: string;
  /** The name as it is on the wire, so that keys are matched without becoming strings. */
  readonly bytes: Uint8Array;
  /** Absent for a field to skip. */
  readonly selection?: Selection;
}

export const ALL: Selection = { fields: [], others: true };

export function only(fields: Record<string, Selection>): Selection {
  return {
    fields: Object.entries(fields).map(([name, selection]) => ({ name, bytes: Buffer.from(name), selection })),
    others: false,
  };
}

export function except(names: readonly string[]): Selection {
  return { fields: names.map((name) => ({ name, bytes: Buffer.from(name), selection: undefined })), others: true };
}
