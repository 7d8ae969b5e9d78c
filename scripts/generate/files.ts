import { stringify } from 'yaml';
import { SCOPES } from '../../apis/names';
import { inputCrd, providerCrds } from './crds';
import { reference } from './reference';
import { composition, definition } from './xrds';

function yaml(object: object): string {
  // Kubernetes reads YAML 1.1, in which an unquoted `on` or `no` is a boolean.
  const body = stringify(object, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 120 });
  return `# Generated from apis/ by \`npm run generate\`. Do not edit.\n${body}`;
}

/** Every generated file's content, by its path in the repository. */
export function generatedFiles(): Map<string, string> {
  const files = new Map([
    ['docs/reference.md', reference()],
    ['apis/function/input.yaml', yaml(inputCrd())],
  ]);
  for (const crd of providerCrds()) files.set(`package/crds/${crd.metadata.name}.yaml`, yaml(crd));
  for (const scope of SCOPES) {
    files.set(`apis/${scope}/definition.yaml`, yaml(definition(scope)));
    files.set(`apis/${scope}/composition.yaml`, yaml(composition(scope)));
  }
  return files;
}
