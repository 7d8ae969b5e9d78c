import type * as z from 'zod';

const VALIDATIONS = 'x-kubernetes-validations';

function withCel<S extends z.ZodType>(schema: S, earlier: z.ZodType, rule: string, message: string): S {
  const meta = earlier.meta();
  return schema.meta({ ...meta, [VALIDATIONS]: [...((meta?.[VALIDATIONS] ?? []) as unknown[]), { rule, message }] });
}

/** A rule in both of its languages: CEL for the API server, and a predicate for specs that never pass through one. */
export interface Rule<T> {
  message: string;
  cel: string;
  holds: (value: T) => boolean;
}

export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  return rules.reduce(
    (current, { message, cel, holds }) => withCel(current.refine(holds, message), current, cel, message),
    schema,
  );
}

/** Once set, the value cannot change. Only the API server knows the old one. */
export function immutable<S extends z.ZodType>(schema: S): S {
  return withCel(schema, schema, 'self == oldSelf', 'cannot be changed');
}

/** The field can be neither added nor removed after creation, which `immutable` alone would allow. */
export function fixedPresence<S extends z.ZodType>(schema: S, field: string): S {
  return withCel(schema, schema, `has(self.${field}) == has(oldSelf.${field})`, `${field} cannot be changed`);
}

/** Exactly one of the fields is set. */
export function exactlyOne<T extends object>(...fields: (keyof T & string)[]): Rule<T> {
  return {
    message: `set exactly one of ${fields.join(', ')}`,
    cel: `${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')} == 1`,
    holds: (value) => fields.filter((field) => value[field] !== undefined).length === 1,
  };
}

export function notBoth<T extends object>(first: keyof T & string, second: keyof T & string): Rule<T> {
  return {
    message: `set ${first} or ${second}, not both`,
    cel: `!has(self.${first}) || !has(self.${second})`,
    holds: (value) => value[first] === undefined || value[second] === undefined,
  };
}

export const minWithinMax: Rule<{ minReplicas?: number; maxReplicas?: number }> = {
  message: 'minReplicas cannot exceed maxReplicas',
  cel: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas',
  holds: ({ minReplicas = 0, maxReplicas = Infinity }) => minReplicas <= maxReplicas,
};

/** A list whose items differ in `name`. */
export function keyedByName<S extends z.ZodType<{ name: string }[]>>(list: S): S {
  return list
    .refine((items) => new Set(items.map(({ name }) => name)).size === items.length, 'names must be unique')
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] });
}

/** The first few problems of a failed parse, on one line: `spec.replicas: Too small…`. */
export function explain(error: z.ZodError, root?: string): string {
  const problems = error.issues.slice(0, 3).map(({ path, message }) => {
    const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
    const where = `${root ?? ''}${steps.join('')}`.replace(/^\./, '');
    return where ? `${where}: ${message}` : message;
  });
  return problems.join('; ') + (error.issues.length > 3 ? `; and ${error.issues.length - 3} more` : '');
}
