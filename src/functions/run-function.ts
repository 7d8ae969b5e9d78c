import { composeFleet, refusal } from './fleet/compose';
import { decodeRequest } from './wire/request';
import { type Answer, encodeResponse } from './wire/response';

/** Crossplane's gRPC client takes no more. */
const MAX_RESPONSE_MIB = 4;

/** Answers an encoded RunFunctionRequest. It throws only if the bytes are not one. */
export function runFunction(bytes: Buffer): { response: Buffer; tag: string; fatal?: Answer['fatal'] } {
  const request = decodeRequest(bytes);
  const answer = composeFleet(request);
  const response = encodeResponse(request, answer);
  if (response.length <= MAX_RESPONSE_MIB * 1024 * 1024) return { response, tag: request.tag, fatal: answer.fatal };

  // Nothing is applied after a fatal result, so leaving the earlier steps' state out of this one is safe.
  const bare = { ...request, desired: { resources: new Map<string, Buffer>() }, context: undefined };
  const tooLarge = refusal(
    'ResponseTooLarge',
    `the pipeline's resources and context come to more than the ${MAX_RESPONSE_MIB} MiB that Crossplane accepts`,
    answer.condition.type,
  );
  return { response: encodeResponse(bare, tooLarge), tag: request.tag, fatal: tooLarge.fatal };
}
