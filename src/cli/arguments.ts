import type * as z from 'zod';
import { providerConfigSpec } from '../../apis/provider-config';
import { explain } from '../../apis/rules';

/** Checks a flag or an argument by the rule of the field that it fills. */
export function checkArgument<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Error(explain(error, name));
  return data;
}

/** `--address`, which is the public service unless it is given. A token never travels in the clear, but on loopback. */
export function checkAddress(address: string | undefined): string {
  return checkArgument('--address', providerConfigSpec.shape.address, address?.trim() || undefined);
}
