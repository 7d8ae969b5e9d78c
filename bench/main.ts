import { readdirSync } from 'node:fs';
import { type Benchmark, formatFigure, meetsTarget } from './support/figures';

const names = readdirSync(new URL('.', import.meta.url)).flatMap(
  (file) => /^(?!main\.)(.+)\.ts$/.exec(file)?.[1] ?? [],
);
const [name, ...args] = process.argv.slice(2);
if (name !== undefined && !names.includes(name)) {
  console.error(`error: there is no benchmark "${name}", only: ${names.join(', ')}`);
  process.exit(2);
}

let missed = false;
for (const chosen of name ? [name] : ['workloads', 'function']) {
  console.log(`# ${[chosen, ...args].join(' ')}`);
  const { run } = (await import(`./${chosen}.ts`)) as { run: Benchmark };
  const figures = await run(args);
  console.log(figures.map(formatFigure).join('\n'));
  missed ||= !figures.every(meetsTarget);
}
process.exit(missed ? 1 : 0);
