// The methods that we use. The published types describe version 3, some of whose methods are gone.
declare module 'google-protobuf' {
  export class BinaryReader {
    constructor(bytes: Uint8Array, start?: number, length?: number, options?: { aliasBytesFields: boolean });
    nextField(): boolean;
    getFieldNumber(): number;
    getFieldCursor(): number;
    getCursor(): number;
    skipField(): void;
    readString(): string;
    readBytes(): Uint8Array;
    readMessage<T>(target: T, read: (target: T, reader: BinaryReader) => void): void;
  }
  export class BinaryWriter {
    writeString(field: number, value: string | undefined): void;
    writeBytes(field: number, value: Uint8Array | undefined): void;
    writeEnum(field: number, value: number): void;
    writeInt64(field: number, value: number): void;
    writeMessage<T>(field: number, value: T | undefined, write: (value: T, writer: BinaryWriter) => void): void;
    getResultBuffer(): Uint8Array;
  }
  const library: { BinaryReader: typeof BinaryReader; BinaryWriter: typeof BinaryWriter };
  export default library;
}
