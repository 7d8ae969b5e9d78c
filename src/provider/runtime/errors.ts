/** Nothing is wrong, but something else must happen first. The message says what, and shows in `Ready`. */
export class Waiting extends Error {}

/** Someone else holds what this resource wants, and a person must decide. */
export class Conflict extends Error {}

/** A failed step, with the reason of its Warning event. */
export class StepError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}
