import { type FunctionInput, functionInput } from '../../../apis/function-input';
import { messageOf } from '../../observability/errors';
import { type FunctionRequest, structOf } from '../wire/request';
import type { Answer } from '../wire/response';
import { decodeStruct, NestingError } from '../wire/struct-reader';
import { degraded, degradedType, MAX_MESSAGE_LENGTH } from './degraded';
import { fleetOf } from './fleet';
import { withFieldsAt, withoutEmptyObjects } from './json';
import { conditionOf, observedComposite, observedResource, ownSpec } from './observed';
import { checked, Refusal } from './refusal';
import { membersOf } from './resources';
import { resolveSpec } from './spec';
import { statusOf, withReadiness } from './status';
import { cut } from './text';

/** Someone waits for a fleet that is starting. One in trouble can stay unready for days. */
const RERUN_SECONDS = { starting: 2, otherwise: 5 };

/** Composes one fleet, or refuses it whole: Crossplane would delete whatever a partial answer left out. */
export function composeFleet(request: FunctionRequest): Answer {
  let prefix: string | undefined;
  try {
    const fields = request.input ? decodeStruct(request.input) : {};
    prefix = functionInput.shape.resourcePrefix.safeParse(fields.resourcePrefix).data;
    const given = Object.entries(fields).filter(([, value]) => value !== null);
    return compose(request, checked(functionInput, Object.fromEntries(given), 'input'));
  } catch (error) {
    const badSpec = error instanceof Refusal || error instanceof NestingError;
    return refusal(badSpec ? 'InvalidSpec' : 'InvalidRequest', messageOf(error), degradedType(prefix));
  }
}

/** A claim never shows a fatal result, so the condition repeats it. */
export function refusal(reason: string, cause: string, conditionType: string): Answer {
  const message = cut(cause, MAX_MESSAGE_LENGTH);
  return { fatal: { reason, message }, condition: { type: conditionType, holds: true, reason, message } };
}

function compose(request: FunctionRequest, input: FunctionInput): Answer {
  const statusPath = (input.statusPath ?? 'status').split('.');
  if (statusPath[0] !== 'status') throw new Refusal('input.statusPath: must be status or a field below it');

  const composite = observedComposite(request);
  const fleet = fleetOf(resolveSpec(ownSpec(request, input), input), composite, input.resourcePrefix);
  const members = membersOf(fleet, (key) => observedResource(request, key));
  const resources = withReadiness(members);
  const taken = resources.find(({ key }) => request.desired.resources.has(key));
  if (taken) throw new Refusal(`an earlier step already composes "${taken.key}"; set a distinct input.resourcePrefix`);

  const status = withoutEmptyObjects(statusOf(fleet.spec, members));
  const condition = degraded(members, fleet.prefix);
  const unready = resources.some(({ ready }) => !ready);
  // An open circuit breaker drops events for good, and creating a fleet is enough to open it.
  const mayMissEvents = unready || conditionOf(composite, 'Responsive')?.status === 'False';
  const rerunSeconds = RERUN_SECONDS[unready && !condition.holds ? 'starting' : 'otherwise'];
  return {
    resources,
    composite: status && withFieldsAt(decodeStruct(structOf(request.desired.composite)), statusPath, status),
    condition,
    ttlSeconds: mayMissEvents ? rerunSeconds : undefined,
  };
}
