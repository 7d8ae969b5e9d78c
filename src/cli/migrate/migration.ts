import { dnsLabel } from '../../../apis/fields';
import { normalAddress } from '../../provider/hcp/client';
import { checkAddress, checkArgument } from '../arguments';
import { toYaml } from '../yaml';
import { convert, type Settings } from './convert';
import type { Json } from './documents';
import { handOver } from './hand-over';
import { operatorObjects } from './operator';

const WARNING =
  '# Follow the steps that `tfagents migrate` prints before you apply this.\n' +
  '# Until it is paused, the operator revokes every token in its pools that it did not make.\n';

export interface MigrateOptions {
  namespace?: string;
  cluster: string;
  namespaced?: boolean;
  address?: string;
}

export interface Migration {
  yaml: string;
  /** What was assumed, changed or left out. */
  notes: string[];
  steps: string;
}

export function migrationOf(objects: Json[], options: MigrateOptions): Migration {
  const settings: Settings = {
    scope: options.namespaced ? 'namespaced' : 'cluster',
    address: normalAddress(checkAddress(options.address)),
    cluster: checkArgument('--cluster', dnsLabel, options.cluster),
  };
  const notes: string[] = [];
  if (!options.address) notes.push(`the address is taken to be ${settings.address}; --address gives another`);
  const olds = operatorObjects(objects, checkArgument('--namespace', dnsLabel.optional(), options.namespace), notes);
  if (olds.length === 0) throw new Error('the input holds no AgentPool or AgentToken of app.terraform.io/v1alpha2');
  const { configs, converted } = convert(olds, settings, notes);
  return {
    yaml: WARNING + toYaml(...configs, ...converted.flatMap((item) => item.objects)),
    notes: [...new Set(notes.map((note) => note.replace(/\s+/g, ' ')))].sort(),
    steps: handOver(converted, settings),
  };
}
