// What the stand-in uses of google-protobuf beyond what the function does.

declare module 'google-protobuf' {
  interface BinaryReader {
    readInt32(): number;
  }
  interface BinaryWriter {
    writeInt32(field: number, value: number): void;
  }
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
