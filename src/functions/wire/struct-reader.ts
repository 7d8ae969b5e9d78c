import { ALL, type SelectedField, type Selection } from './selection';
import * as tags from './struct-tags';

export type Json = Record<string, unknown>;

/** Objects and lists may nest this deep in what is decoded. What is skipped is never entered. */
export const MAX_DEPTH = 64;

export class NestingError extends Error {}

/** Decodes the selected parts of a google.protobuf.Struct, and steps over the rest by its length. */
export function decodeStruct(bytes: Buffer, selection: Selection = ALL): Json {
  return new StructReader(bytes).struct(bytes.length, selection, 1);
}

/** Each method reads from `position` up to `end`, and never past it. */
class StructReader {
  private position = 0;

  constructor(private readonly bytes: Buffer) {}

  struct(end: number, selection: Selection, depth: number): Json {
    checkDepth(depth);
    const object: Json = {};
    while (this.position < end) {
      const tag = this.varint(end);
      if (tag === tags.STRUCT_ENTRY) this.entry(object, this.endOfField(end), selection, depth);
      else this.skip(tag, end);
    }
    return object;
  }

  private entry(object: Json, end: number, selection: Selection, depth: number): void {
    // Key and value may come in either order, and an empty one may be left out.
    let keyStart = end;
    let keyEnd = end;
    let valueStart = end;
    let valueEnd = end;
    while (this.position < end) {
      const tag = this.varint(end);
      if (tag === tags.ENTRY_KEY) {
        keyEnd = this.endOfField(end);
        keyStart = this.position;
        this.position = keyEnd;
      } else if (tag === tags.ENTRY_VALUE) {
        valueEnd = this.endOfField(end);
        valueStart = this.position;
        this.position = valueEnd;
      } else this.skip(tag, end);
    }

    const listed = this.find(selection.fields, keyStart, keyEnd);
    const within = listed ? listed.selection : selection.others && ALL;
    if (!within) return;
    const key = listed?.name ?? this.bytes.toString('utf8', keyStart, keyEnd);
    this.position = valueStart;
    const value = this.value(valueEnd, within, depth);
    this.position = end;
    // Assigning to this one key would replace the object's prototype.
    if (key !== '__proto__') object[key] = value;
    else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  }

  private find(fields: readonly SelectedField[], start: number, end: number): SelectedField | undefined {
    const length = end - start;
    for (const field of fields) {
      if (field.bytes.length !== length) continue;
      let same = 0;
      while (same < length && field.bytes[same] === this.bytes[start + same]) same++;
      if (same === length) return field;
    }
    return undefined;
  }

  private list(end: number, selection: Selection, depth: number): unknown[] {
    checkDepth(depth);
    const items: unknown[] = [];
    while (this.position < end) {
      const tag = this.varint(end);
      if (tag === tags.LIST_ITEM) items.push(this.value(this.endOfField(end), selection, depth));
      else this.skip(tag, end);
    }
    return items;
  }

  private value(end: number, selection: Selection, depth: number): unknown {
    let value: unknown = null;
    while (this.position < end) {
      const tag = this.varint(end);
      if (tag === tags.STRING_VALUE) value = this.string(this.endOfField(end));
      else if (tag === tags.STRUCT_VALUE) value = this.struct(this.endOfField(end), selection, depth + 1);
      else if (tag === tags.LIST_VALUE) value = this.list(this.endOfField(end), selection, depth + 1);
      else if (tag === tags.NUMBER_VALUE) value = this.bytes.readDoubleLE(this.advance(8, end));
      else if (tag === tags.BOOL_VALUE) value = this.varint(end) !== 0;
      else {
        this.skip(tag, end);
        if (tag === tags.NULL_VALUE) value = null;
      }
    }
    return value;
  }

  private string(end: number): string {
    const text = this.bytes.toString('utf8', this.position, end);
    this.position = end;
    return text;
  }

  private skip(tag: number, end: number): void {
    const wireType = tag % 8;
    if (wireType === 0) this.varint(end);
    else if (wireType === 1) this.advance(8, end);
    else if (wireType === 2) this.position = this.endOfField(end);
    else if (wireType === 5) this.advance(4, end);
    else throw malformed();
  }

  /** Reads a length, and returns where the field that it announces ends. */
  private endOfField(end: number): number {
    const length = this.varint(end);
    if (length > end - this.position) throw malformed();
    return this.position + length;
  }

  /** Returns the position before the step. */
  private advance(length: number, end: number): number {
    if (length > end - this.position) throw malformed();
    this.position += length;
    return this.position - length;
  }

  private varint(end: number): number {
    let value = 0;
    for (let scale = 1; this.position < end && scale < 2 ** 70; scale *= 128) {
      const byte = this.bytes[this.position++]!;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw malformed();
  }
}

function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new NestingError(`a value is nested deeper than ${MAX_DEPTH} levels`);
}

function malformed(): Error {
  return new Error('an object is not a valid protobuf Struct');
}
