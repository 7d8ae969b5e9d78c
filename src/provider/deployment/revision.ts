import * as z from 'zod';
import { mode } from '../../../apis/fields';
import { AGENT_CONTAINER } from '../../../apis/names';
import { mergePodTemplates } from '../../../apis/pod-template';
import { shortHash } from '../hash';
import { type PodTemplate, type Secret, secretText } from '../kube/objects';
import { LABEL, MANAGED_BY } from '../marks';
import { caSecretName, tokenLabel, tokenSecretName } from './names';

const CA_DIRECTORY = '/etc/tfagents/ca';
export const FALLBACK_KEY = 'fallback.json';

const stored = z.object({
  mode,
  template: z.custom<PodTemplate>(),
  tokenId: z.string(),
  caBundle: z.string().optional(),
});

/** One kind of agent: all that would make its Pods differ. A workload runs one revision and is never edited. */
export type Revision = z.output<typeof stored> & { name: string };

export function revisionOf({ mode, template, tokenId, caBundle }: z.output<typeof stored>): Revision {
  const content = { mode, template, tokenId, caBundle };
  return { ...content, name: shortHash(content, 8) };
}

const fallbacks = new WeakMap<Secret, Revision | undefined>();

/** The revision that serves until another has proven itself. The anchor keeps it, as no workload may be left to copy. */
export function fallbackIn(anchor: Secret | undefined): Revision | undefined {
  if (anchor && !fallbacks.has(anchor)) {
    try {
      fallbacks.set(anchor, revisionOf(stored.parse(JSON.parse(secretText(anchor, FALLBACK_KEY) ?? ''))));
    } catch {
      fallbacks.set(anchor, undefined); // Someone edited it, and the wanted revision will take its place.
    }
  }
  return anchor && fallbacks.get(anchor);
}

export function revisionLabels(prefix: string, { name, tokenId }: Revision): Record<string, string> {
  return { ...MANAGED_BY, [LABEL.share]: prefix, [LABEL.revision]: name, [LABEL.token]: tokenLabel(tokenId) };
}

export function podTemplateOf(prefix: string, revision: Revision): PodTemplate {
  const { template, tokenId, caBundle } = revision;
  const secretKeyRef = { name: tokenSecretName(prefix, tokenId), key: 'token' };
  const token = {
    containers: [{ name: AGENT_CONTAINER, env: [{ name: 'TFC_AGENT_TOKEN', valueFrom: { secretKeyRef } }] }],
  };
  const trust = caBundle && {
    volumes: [{ name: 'tfagents-ca', secret: { secretName: caSecretName(prefix, caBundle) } }],
    containers: [
      {
        name: AGENT_CONTAINER,
        // Go reads every directory in this list, so the image's public roots stay trusted.
        env: [{ name: 'SSL_CERT_DIR', value: `/etc/ssl/certs:${CA_DIRECTORY}` }],
        volumeMounts: [{ name: 'tfagents-ca', mountPath: CA_DIRECTORY, readOnly: true }],
      },
    ],
  };
  const ours = { metadata: { labels: revisionLabels(prefix, revision) }, spec: token };
  return mergePodTemplates(template, ours, trust ? { spec: trust } : undefined) as PodTemplate;
}
