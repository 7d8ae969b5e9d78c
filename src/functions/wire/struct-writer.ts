import * as tags from './struct-tags';

/** The most that a tag and a length take. */
const HEADER_BYTES = 6;

/** Encodes JSON as a google.protobuf.Struct. As in JSON, a field that is `undefined` is left out. */
export function encodeStruct(object: object): Buffer {
  return writer.encode(object);
}

/** Fills its buffer from the back, so that a message's length is known by the time it has to be written. */
class StructWriter {
  private bytes = Buffer.allocUnsafe(16_384);
  private written = 0;

  encode(object: object): Buffer {
    this.written = 0;
    this.struct(object);
    return Buffer.from(this.bytes.subarray(this.bytes.length - this.written));
  }

  private struct(object: object): void {
    const keys = Object.keys(object);
    for (let index = keys.length - 1; index >= 0; index--) {
      const key = keys[index]!;
      const value = (object as Record<string, unknown>)[key];
      if (value === undefined) continue;
      const mark = this.written;
      this.value(tags.ENTRY_VALUE, value);
      this.string(tags.ENTRY_KEY, key);
      this.header(tags.STRUCT_ENTRY, this.written - mark);
    }
  }

  private value(tag: number, value: unknown): void {
    const mark = this.written;
    if (typeof value === 'string') this.string(tags.STRING_VALUE, value);
    else if (typeof value === 'boolean') this.header(tags.BOOL_VALUE, Number(value));
    else if (typeof value === 'number') {
      const start = this.claim(9);
      this.bytes[start] = tags.NUMBER_VALUE;
      this.bytes.writeDoubleLE(value, start + 1);
    } else if (Array.isArray(value)) {
      for (let index = value.length - 1; index >= 0; index--) this.value(tags.LIST_ITEM, value[index]);
      this.header(tags.LIST_VALUE, this.written - mark);
    } else if (typeof value === 'object' && value !== null) {
      this.struct(value);
      this.header(tags.STRUCT_VALUE, this.written - mark);
    } else this.header(tags.NULL_VALUE, 0);
    this.header(tag, this.written - mark);
  }

  private string(tag: number, text: string): void {
    // Nearly all text is short and ASCII, for which this loop costs less than a call into Buffer.
    const mark = this.written;
    const start = this.claim(text.length);
    const { bytes } = this;
    let seen = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      bytes[start + index] = code;
      seen |= code;
    }
    if (seen > 0x7f) {
      const wideStart = this.claim(Buffer.byteLength(text) - text.length);
      this.bytes.write(text, wideStart);
    }
    this.header(tag, this.written - mark);
  }

  /** Writes a tag and the varint that follows it. */
  private header(tag: number, value: number): void {
    let length = 2;
    while (length < HEADER_BYTES && value >>> (7 * (length - 1)) > 0) length++;
    let position = this.claim(length);
    const { bytes } = this;
    bytes[position++] = tag;
    for (; value > 0x7f; value >>>= 7) bytes[position++] = (value & 0x7f) | 0x80;
    bytes[position] = value;
  }

  /** Makes room in front of what is written, and returns where it starts. It may replace `bytes`. */
  private claim(length: number): number {
    this.written += length;
    if (this.written > this.bytes.length) {
      const larger = Buffer.allocUnsafe(2 * this.written);
      this.bytes.copy(larger, larger.length - this.bytes.length);
      this.bytes = larger;
    }
    return this.bytes.length - this.written;
  }
}

const writer = new StructWriter();
