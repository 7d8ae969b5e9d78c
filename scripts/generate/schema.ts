import * as z from 'zod';

export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  [keyword: string]: unknown;
}

/**
 * The structural OpenAPI schema that Kubernetes wants.
 * `nullable` admits the null that server-side apply leaves of an object that was edited to `{}`.
 */
export function structuralSchema(source: z.ZodType, { nullable = false } = {}): Schema {
  const convert = (node: Schema, optional: boolean): Schema => {
    const { properties, additionalProperties, items, propertyNames, ...schema } = node;
    if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
    if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
    if (nullable && optional && schema.type === 'object') schema.nullable = true;
    if (items) return { ...schema, items: convert(items, false) };
    if (properties && Object.keys(properties).length > 0) {
      const converted = Object.entries(properties).map(([name, child]): [string, Schema] => [
        name,
        convert(child, !node.required?.includes(name)),
      ]);
      return { ...schema, properties: Object.fromEntries(converted) };
    }
    if (typeof additionalProperties !== 'object') return schema;
    return additionalProperties.type
      ? { ...schema, additionalProperties }
      : { ...schema, 'x-kubernetes-preserve-unknown-fields': true };
  };
  return convert(z.toJSONSchema(source, { target: 'openapi-3.0', io: 'input' }) as Schema, false);
}

export function column(name: string, jsonPath: string, type = 'string'): object {
  return { name, type, jsonPath };
}

export function conditionColumn(type: string): object {
  return column(type.toUpperCase(), `.status.conditions[?(@.type=='${type}')].status`);
}
