import type * as z from 'zod';
import { isObject } from '../../../apis/pod-template';
import { explain } from '../../../apis/rules';

/** Checks a stored spec, which CEL cannot do in full. An invalid one is kept, so that its object can still be deleted. */
export function parseSpec<Spec>(schema: z.ZodType<Spec>, stored: Spec): { spec: Spec; invalid?: string } {
  const spec = withEmptyForNull(stored) as Spec;
  const parsed = schema.safeParse(spec);
  return parsed.success ? { spec: parsed.data } : { spec, invalid: explain(parsed.error, 'spec') };
}

/** Server-side apply stores an object that was edited to `{}` as null. In a Pod spec, a null may be any type. */
function withEmptyForNull(value: unknown, key?: string): unknown {
  if (value === null) return {};
  if (Array.isArray(value)) return value.map((item) => withEmptyForNull(item));
  if (!isObject(value) || key === 'spec') return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withEmptyForNull(item, name)]));
}
