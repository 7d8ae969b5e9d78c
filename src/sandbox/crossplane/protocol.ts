// Crossplane's function protocol, on google-protobuf's own Struct. It shares nothing with the product's codec, so that
// each checks the other.
import type { MethodDefinition } from '@grpc/grpc-js';
import protobuf from 'google-protobuf';
import structs from 'google-protobuf/google/protobuf/struct_pb.js';

export type Json = Record<string, unknown>;

const READINESS = ['Unspecified', 'True', 'False'] as const;
const SEVERITIES = ['Unspecified', 'Fatal', 'Warning', 'Normal'] as const;
const TARGETS = ['Unspecified', 'Composite', 'CompositeAndClaim'] as const;
const STATUSES = ['Unspecified', 'Unknown', 'True', 'False'] as const;

export type Target = (typeof TARGETS)[number];

export interface Resource {
  resource?: Json;
  connectionDetails?: Record<string, Uint8Array>;
  ready?: (typeof READINESS)[number];
}

export interface State {
  composite?: Resource;
  resources?: Record<string, Resource>;
}

export interface FunctionRequest {
  meta?: { tag?: string };
  observed?: State;
  desired?: State;
  input?: Json;
  context?: Json;
}

export interface FunctionResponse {
  meta?: { tag?: string; ttl?: { seconds?: number; nanos?: number } };
  desired?: State;
  results?: { severity?: (typeof SEVERITIES)[number]; message?: string; reason?: string; target?: Target }[];
  context?: Json;
  /** Left encoded: the stand-in only needs to know that there are some. */
  requirements?: Uint8Array;
  conditions?: {
    type?: string;
    status?: (typeof STATUSES)[number];
    reason?: string;
    message?: string;
    target?: Target;
  }[];
}

type FieldType = 'string' | 'bytes' | 'int' | 'struct' | { enum: readonly string[] } | { message: Message };
type Message = Record<string, [number: number, type: FieldType, collection?: 'list' | 'map']>;

const RESOURCE: Message = {
  resource: [1, 'struct'],
  connectionDetails: [2, 'bytes', 'map'],
  ready: [3, { enum: READINESS }],
};
const STATE: Message = { composite: [1, { message: RESOURCE }], resources: [2, { message: RESOURCE }, 'map'] };
const DURATION: Message = { seconds: [1, 'int'], nanos: [2, 'int'] };
const RESULT: Message = {
  severity: [1, { enum: SEVERITIES }],
  message: [2, 'string'],
  reason: [3, 'string'],
  target: [4, { enum: TARGETS }],
};
const CONDITION: Message = {
  type: [1, 'string'],
  status: [2, { enum: STATUSES }],
  reason: [3, 'string'],
  message: [4, 'string'],
  target: [5, { enum: TARGETS }],
};
const REQUEST: Message = {
  meta: [1, { message: { tag: [1, 'string'] } }],
  observed: [2, { message: STATE }],
  desired: [3, { message: STATE }],
  input: [4, 'struct'],
  context: [5, 'struct'],
};
const RESPONSE: Message = {
  meta: [1, { message: { tag: [1, 'string'], ttl: [2, { message: DURATION }] } }],
  desired: [2, { message: STATE }],
  results: [3, { message: RESULT }, 'list'],
  context: [4, 'struct'],
  requirements: [5, 'bytes'],
  conditions: [6, { message: CONDITION }, 'list'],
};

export const runFunction: MethodDefinition<FunctionRequest, FunctionResponse> = {
  path: '/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction',
  requestStream: false,
  responseStream: false,
  requestSerialize: (request) => Buffer.from(encode(REQUEST, request)),
  requestDeserialize: (bytes) => decode(REQUEST, bytes),
  responseSerialize: (response) => Buffer.from(encode(RESPONSE, response)),
  responseDeserialize: (bytes) => decode(RESPONSE, bytes),
};

/** On the wire, a map is a list of these. */
function entryOf(type: FieldType): Message {
  return { key: [1, 'string'], value: [2, type] };
}

function encode(message: Message, object: object): Uint8Array {
  const writer = new protobuf.BinaryWriter();
  const write = (number: number, type: FieldType, value: unknown): void => {
    if (type === 'string') writer.writeString(number, value as string);
    else if (type === 'bytes') writer.writeBytes(number, value as Uint8Array);
    else if (type === 'int') writer.writeInt32(number, value as number);
    else if (type === 'struct') writer.writeBytes(number, encodeStruct(value));
    else if ('enum' in type) writer.writeInt32(number, type.enum.indexOf(value as string));
    else writer.writeBytes(number, encode(type.message, value as object));
  };
  for (const [name, [number, type, collection]] of Object.entries(message)) {
    const field = (object as Json)[name];
    if (field === undefined) continue;
    if (collection === 'map') {
      for (const [key, value] of Object.entries(field as Json))
        write(number, { message: entryOf(type) }, { key, value });
    } else for (const value of collection ? (field as unknown[]) : [field]) write(number, type, value);
  }
  return writer.getResultBuffer();
}

function encodeStruct(value: unknown): Uint8Array {
  // The trip through JSON drops `undefined`, which Struct refuses.
  return structs.Struct.fromJavaScript(JSON.parse(JSON.stringify(value))).serializeBinary();
}

function decode(message: Message, bytes: Uint8Array): Json {
  const reader = new protobuf.BinaryReader(bytes);
  const read = (type: FieldType): unknown => {
    if (type === 'string') return reader.readString();
    if (type === 'bytes') return reader.readBytes();
    if (type === 'int') return reader.readInt32();
    if (type === 'struct') return structs.Struct.deserializeBinary(reader.readBytes()).toJavaScript();
    return 'enum' in type ? type.enum[reader.readInt32()] : decode(type.message, reader.readBytes());
  };
  const object: Json = {};
  while (reader.nextField()) {
    const field = Object.entries(message).find(([, [number]]) => number === reader.getFieldNumber());
    if (!field) {
      reader.skipField();
      continue;
    }
    const [name, [, type, collection]] = field;
    if (collection === 'map') {
      const { key = '', value } = decode(entryOf(type), reader.readBytes()) as { key?: string; value: unknown };
      ((object[name] ??= {}) as Json)[key] = value;
    } else if (collection === 'list') ((object[name] ??= []) as unknown[]).push(read(type));
    else object[name] = read(type);
  }
  return object;
}
