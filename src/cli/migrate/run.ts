import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { failedTo } from '../../provider/hcp/errors';
import { type Json, objectsIn } from './documents';
import { type MigrateOptions, migrationOf } from './migration';

const STANDARD_INPUT = '-';

export async function migrate(files: string[], options: MigrateOptions): Promise<void> {
  if (files.length === 0 && process.stdin.isTTY)
    throw new Error("name files with the operator's objects, or pipe them in");
  const objects: Json[] = [];
  for (const file of files.length > 0 ? files : [STANDARD_INPUT]) {
    const [name, reading] =
      file === STANDARD_INPUT ? ['standard input', buffer(process.stdin)] : [`"${file}"`, readFile(file)];
    objects.push(...(await reading.then(objectsIn).catch(failedTo(`read ${name}`))));
  }
  const { yaml, notes, steps } = migrationOf(objects, options);
  console.log(yaml.trimEnd());
  for (const note of notes) console.error(`# note: ${note}`);
  console.error(`\n${steps}`);
}
