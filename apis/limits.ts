/** Input past these is refused. Each stands well above real use. */
export const LIMITS = {
  clusters: 100,
  replicas: 10_000,
  extraTokens: 50,
  schedules: 50,
  targetWorkspaces: 1_000,
  scopeEntries: 10_000,
  templateBytes: 65_536,
  templateDepth: 24,
} as const;
