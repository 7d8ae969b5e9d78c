// google-protobuf ships no types, and those published for it describe an older version.

declare module 'google-protobuf/google-protobuf.js' {
  export class BinaryReader {
    constructor(bytes: Uint8Array);
    nextField(): boolean;
    getFieldNumber(): number;
    skipField(): void;
    readString(): string;
    readBytes(): Uint8Array;
    readInt32(): number;
  }
  export class BinaryWriter {
    writeString(field: number, value: string): void;
    writeBytes(field: number, value: Uint8Array): void;
    writeInt32(field: number, value: number): void;
    getResultBuffer(): Uint8Array;
  }
  const library: { BinaryReader: typeof BinaryReader; BinaryWriter: typeof BinaryWriter };
  export default library;
}

declare module 'google-protobuf/google/protobuf/struct_pb.js' {
  export class Struct {
    static fromJavaScript(value: unknown): Struct;
    static deserializeBinary(bytes: Uint8Array): Struct;
    toJavaScript(): Record<string, unknown>;
    serializeBinary(): Uint8Array;
  }
  const library: { Struct: typeof Struct };
  export default library;
}
