import protobuf, { type BinaryReader } from 'google-protobuf';

/** A RunFunctionRequest. Each Buffer is a view of the bytes received, and each Struct is still encoded. */
export interface FunctionRequest {
  tag: string;
  observed: State;
  desired: State;
  input?: Buffer;
  context?: Buffer;
}

/** Each value is a whole Resource message, so that a response can carry it on unread. */
export interface State {
  composite?: Buffer;
  resources: Map<string, Buffer>;
}

const EMPTY: Buffer = Buffer.alloc(0);

/** Finds the parts of a request. Connection details, credentials and required resources are never read. */
export function decodeRequest(bytes: Buffer): FunctionRequest {
  const request: FunctionRequest = { tag: '', observed: { resources: new Map() }, desired: { resources: new Map() } };
  const reader = readerOf(bytes);
  while (reader.nextField()) {
    const field = reader.getFieldNumber();
    if (field === 1) request.tag = splitFirstField(view(reader)).first.toString();
    else if (field === 2) reader.readMessage(request.observed, readState);
    else if (field === 3) reader.readMessage(request.desired, readState);
    else if (field === 4) request.input = view(reader);
    else if (field === 5) request.context = view(reader);
    else reader.skipField();
  }
  return request;
}

function readState(state: State, reader: BinaryReader): void {
  while (reader.nextField()) {
    const field = reader.getFieldNumber();
    if (field === 1) state.composite = view(reader);
    else if (field === 2) reader.readMessage(state.resources, readResourceEntry);
    else reader.skipField();
  }
}

function readResourceEntry(resources: State['resources'], reader: BinaryReader): void {
  let key = '';
  let resource = EMPTY;
  while (reader.nextField()) {
    const field = reader.getFieldNumber();
    if (field === 1) key = view(reader).toString();
    else if (field === 2) resource = view(reader);
    else reader.skipField();
  }
  resources.set(key, resource);
}

/** The Struct in a Resource message. */
export function structOf(resource: Buffer = EMPTY): Buffer {
  return splitFirstField(resource).first;
}

/** Parts a message into the content of field 1 and its other fields, which stay encoded. */
export function splitFirstField(message: Buffer): { first: Buffer; others: Buffer[] } {
  const parts = { first: EMPTY, others: [] as Buffer[] };
  const reader = readerOf(message);
  while (reader.nextField()) {
    const start = reader.getFieldCursor();
    if (reader.getFieldNumber() === 1) parts.first = view(reader);
    else {
      reader.skipField();
      parts.others.push(message.subarray(start, reader.getCursor()));
    }
  }
  return parts;
}

function view(reader: BinaryReader): Buffer {
  const { buffer, byteOffset, byteLength } = reader.readBytes();
  return Buffer.from(buffer, byteOffset, byteLength);
}

function readerOf(bytes: Buffer): BinaryReader {
  return new protobuf.BinaryReader(bytes, 0, bytes.length, { aliasBytesFields: true });
}
