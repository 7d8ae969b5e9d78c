import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../scripts/generate/files';

const files = generatedFiles();

test.each([...files])('%s is what `npm run generate` writes', (path, content) => {
  expect(readFileSync(path, 'utf8')).toBe(content);
});

test('package/crds holds nothing that is not generated', () => {
  expect(readdirSync('package/crds').filter((name) => !files.has(`package/crds/${name}`))).toEqual([]);
});
