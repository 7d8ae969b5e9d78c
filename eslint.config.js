import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** Imports point down this list only: cli, sandbox, provider or functions, observability, apis. */
const forbiddenImports = {
  'src/sandbox': ['cli'],
  'src/provider': ['cli', 'sandbox', 'functions'],
  'src/functions': ['cli', 'sandbox', 'provider'],
  'src/observability': ['cli', 'sandbox', 'provider', 'functions'],
  apis: ['src'],
};

export default defineConfig(
  { ignores: ['dist', 'build'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { 'no-undef': 'off', '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    files: ['{apis,src,scripts,bench}/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  Object.entries(forbiddenImports).map(([folder, layers]) => ({
    files: [`${folder}/**/*.ts`],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: `^(\\.\\./)+(${layers.join('|')})/`, message: 'Imports point down the layers only.' }] },
      ],
    },
  })),
);
