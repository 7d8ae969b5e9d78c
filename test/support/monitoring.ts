import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';

const read = (name) => readFileSync(`examples/monitoring/${name}`, 'utf8');

export const alerts = parse(read('alerts.yaml')).groups.flatMap(({ rules }) => rules);

export const dashboardQueries = JSON.parse(read('dashboard.json')).panels.flatMap(({ targets }) =>
  targets.map(({ expr }) => expr.replaceAll('$fleet', '.*')),
);

export const kedaQuery = parseAllDocuments(read('keda.yaml')).at(-1).toJS().spec.triggers[0].metadata.query;

export const [{ 'health.lua': healthCheck }] = Object.values(
  parse(parse(read('argocd-cm.yaml')).data['resource.customizations']),
);
