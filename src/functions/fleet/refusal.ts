import type * as z from 'zod';
import { explain } from '../../../apis/rules';

/** A fault in the fleet's spec or the step's input, which a person must correct. */
export class Refusal extends Error {}

/** Parses a value, or refuses it with a message that starts at `root`. */
export function checked<T>(schema: z.ZodType<T>, value: unknown, root: string): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new Refusal(explain(result.error, root));
  return result.data;
}
