/** The ServiceAccount through which we reach a target cluster. No Pod template may name it. */
export const PROVIDER_ACCOUNT = 'provider-tfagents';

const MANAGE = ['get', 'list', 'watch', 'create', 'patch', 'delete'];

/** All that the provider needs in a target cluster, as the rules of one namespaced Role. */
export const targetRules = [
  { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch', 'patch', 'delete'] },
  { apiGroups: [''], resources: ['secrets'], verbs: MANAGE },
  { apiGroups: ['apps'], resources: ['deployments'], verbs: MANAGE },
  { apiGroups: ['batch'], resources: ['jobs'], verbs: MANAGE },
  { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: MANAGE },
];
