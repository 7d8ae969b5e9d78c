import protobuf, { type BinaryWriter } from 'google-protobuf';
import { type FunctionRequest, splitFirstField, type State } from './request';
import { encodeStruct } from './struct-writer';

/** What a function adds to its request. Everything else in the desired state and the context passes through. */
export interface Answer {
  resources?: DesiredResource[];
  /** Replaces the desired composite's object. Its readiness and connection details stay. */
  composite?: object;
  /** Set on the composite and on its claim. */
  condition: ReportedCondition;
  /** Ends the pipeline, so that nothing is applied or deleted. */
  fatal?: { reason: string; message: string };
  ttlSeconds?: number;
}

export interface DesiredResource {
  key: string;
  resource: object;
  ready: boolean;
}

export interface ReportedCondition {
  type: string;
  holds: boolean;
  reason: string;
  message?: string;
}

const READY = { true: 1, false: 2 };
const STATUS = { true: 2, false: 3 };
const SEVERITY_FATAL = 1;
const TARGET_COMPOSITE_AND_CLAIM = 2;

/** Encodes a RunFunctionResponse. */
export function encodeResponse(request: FunctionRequest, answer: Answer): Buffer {
  const writer = new protobuf.BinaryWriter();
  writer.writeMessage(1, request, () => {
    writer.writeString(1, request.tag);
    writer.writeMessage(2, answer.ttlSeconds, (seconds) => writer.writeInt64(1, seconds));
  });
  writer.writeMessage(2, request.desired, (earlier) => writeDesired(earlier, answer, writer));
  writer.writeMessage(3, answer.fatal, ({ reason, message }) => {
    writer.writeEnum(1, SEVERITY_FATAL);
    writer.writeString(2, message);
    writer.writeString(3, reason);
    writer.writeEnum(4, TARGET_COMPOSITE_AND_CLAIM);
  });
  writer.writeBytes(4, request.context);
  writer.writeMessage(6, answer.condition, ({ type, holds, reason, message }) => {
    writer.writeString(1, type);
    writer.writeEnum(2, holds ? STATUS.true : STATUS.false);
    writer.writeString(3, reason);
    writer.writeString(4, message);
    writer.writeEnum(5, TARGET_COMPOSITE_AND_CLAIM);
  });
  const { buffer, byteOffset, byteLength } = writer.getResultBuffer();
  return Buffer.from(buffer, byteOffset, byteLength);
}

function writeDesired(earlier: State, { composite, resources = [] }: Answer, writer: BinaryWriter): void {
  writer.writeBytes(1, composite ? withObject(earlier.composite, composite) : earlier.composite);
  for (const [key, resource] of earlier.resources) {
    writer.writeMessage(2, key, () => {
      writer.writeString(1, key);
      writer.writeBytes(2, resource);
    });
  }
  for (const { key, resource, ready } of resources) {
    writer.writeMessage(2, key, () => {
      writer.writeString(1, key);
      writer.writeMessage(2, resource, () => {
        writer.writeBytes(1, encodeStruct(resource));
        writer.writeEnum(3, ready ? READY.true : READY.false);
      });
    });
  }
}

/** A Resource message with another object in it. */
function withObject(resource: Buffer | undefined, object: object): Buffer {
  const writer = new protobuf.BinaryWriter();
  writer.writeBytes(1, encodeStruct(object));
  return Buffer.concat([writer.getResultBuffer(), ...(resource ? splitFirstField(resource).others : [])]);
}
