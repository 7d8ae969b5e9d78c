import fc from 'fast-check';
import structs from 'google-protobuf/google/protobuf/struct_pb.js';
import { describe, expect, test } from 'vitest';
import { isObject } from '../../../apis/pod-template';
import { ALL, except, only } from '../../../src/functions/wire/selection';
import { decodeStruct, MAX_DEPTH } from '../../../src/functions/wire/struct-reader';
import { encodeStruct } from '../../../src/functions/wire/struct-writer';

const SEEDED = { seed: 20260302, numRuns: 500 };

const theirEncoding = (object) => Buffer.from(structs.Struct.fromJavaScript(object).serializeBinary());
const theirDecoding = (bytes) => structs.Struct.deserializeBinary(bytes).toJavaScript();

// google-protobuf drops a leading byte order mark, and cannot hold the key `__proto__`. Both have their own tests.
const text = fc
  .oneof(fc.string(), fc.string({ unit: 'binary' }), fc.string({ minLength: 120, maxLength: 135 }))
  .filter((each) => !each.startsWith('\ufeff') && each !== '__proto__');
const fewKeys = fc.constantFrom('a', 'b', 'ab', 'é', '');
const { object: objects } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(fc.constant(null), fc.boolean(), fc.double(), fc.integer(), text),
    fc.array(tie('value'), { maxLength: 4 }),
    tie('object'),
  ),
  object: fc.dictionary(fc.oneof(fewKeys, text), tie('value'), { maxKeys: 5, noNullPrototype: true }),
}));

const nested = (depth, wrap = (inner) => ({ a: inner })) => (depth === 1 ? {} : wrap(nested(depth - 1, wrap)));

describe("against google-protobuf's Struct", () => {
  test('it reads what that writes', () => {
    fc.assert(
      fc.property(objects, (object) => void expect(decodeStruct(theirEncoding(object))).toEqual(object)),
      SEEDED,
    );
  });

  test('it writes what that reads', () => {
    fc.assert(
      fc.property(objects, (object) => void expect(theirDecoding(encodeStruct(object))).toEqual(object)),
      SEEDED,
    );
  });

  test('a selection gives what decoding everything and then picking would', () => {
    const pick = (value, keep, within = (child) => child) => {
      if (Array.isArray(value)) return value.map((item) => pick(item, keep, within));
      if (!isObject(value)) return value;
      return Object.fromEntries(
        Object.entries(value).flatMap(([key, child]) => (keep(key) ? [[key, within(child)]] : [])),
      );
    };
    const property = fc.property(objects, fc.array(fewKeys), fc.array(fewKeys), (object, kept, dropped) => {
      const selection = only(Object.fromEntries(kept.map((key) => [key, except(dropped)])));
      const inner = (child) => pick(child, (key) => !dropped.includes(key));
      expect(decodeStruct(theirEncoding(object), selection)).toEqual(pick(object, (key) => kept.includes(key), inner));
    });
    fc.assert(property, SEEDED);
  });

  test.each([127, 128, 16_383, 16_384, 2_097_151, 2_097_152])('a text of %i bytes gets the right length', (length) => {
    const object = { before: 'é', text: 'x'.repeat(length), wide: 'é'.repeat(length >> 1), after: [1] };
    expect(theirDecoding(encodeStruct(object))).toEqual(object);
    expect(decodeStruct(theirEncoding(object))).toEqual(object);
  });
});

test('damaged bytes are either decoded or refused as malformed', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const outcomes = new Set();
  const property = fc.property(objects, damage, fc.nat(3), (object, edits, lost) => {
    const bytes = encodeStruct(object);
    for (const [position, byte] of edits) bytes[position % bytes.length] = byte;
    try {
      outcomes.add(typeof decodeStruct(bytes.subarray(0, bytes.length - lost)));
    } catch (error) {
      outcomes.add(error.message);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 2_000 });
  expect(outcomes).toEqual(new Set(['object', 'an object is not a valid protobuf Struct']));
});

test('a value may come before its key, and unknown fields are passed over', () => {
  const unknown = [0x38, 0x96, 0x01, 0x3d, 1, 2, 3, 4, 0x3a, 1, 0];
  const entry = [0x12, 2, 0x20, 1, ...unknown, 0x0a, 1, 0x6b];
  expect(decodeStruct(Buffer.from([...unknown, 0x0a, entry.length, ...entry]))).toEqual({ k: true });
});

test('nesting is limited in what is decoded, but not in what is skipped', () => {
  expect(decodeStruct(encodeStruct(nested(MAX_DEPTH)))).toEqual(nested(MAX_DEPTH));
  for (const deep of [nested(MAX_DEPTH), nested(MAX_DEPTH, (inner) => [inner])]) {
    const bytes = encodeStruct({ deep, name: 'x' });
    expect(() => decodeStruct(bytes)).toThrow('nested deeper than 64 levels');
    expect(decodeStruct(bytes, only({ name: ALL }))).toEqual({ name: 'x' });
  }
});

test('the key __proto__ and a byte order mark are ordinary data', () => {
  const json = '{"__proto__":{"polluted":true},"text":"\ufeffx"}';
  const decoded = decodeStruct(encodeStruct(JSON.parse(json)));
  expect(JSON.stringify(decoded)).toBe(json);
  expect(decoded.polluted).toBeUndefined();
});

test('undefined is written as JSON would write it', () => {
  expect(theirDecoding(encodeStruct({ gone: undefined, list: [undefined] }))).toStrictEqual({ list: [null] });
});
