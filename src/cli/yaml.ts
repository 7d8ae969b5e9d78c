import { stringify } from 'yaml';

/** A YAML stream for Kubernetes, which reads version 1.1: there an unquoted `on` or `no` is a boolean. */
export function toYaml(...documents: unknown[]): string {
  return documents
    .map((document) => stringify(document, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}
