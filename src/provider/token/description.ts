import { randomBytes } from 'node:crypto';
import type { TokenParameters } from '../../../apis/agent-token';
import { shortHash } from '../hash';
import { fleetIdOf, type Managed, tenantOf } from '../runtime/managed';

const MARK = /^(.*) \[tfagents ([0-9a-f]+) ([0-9a-f]{8}) [0-9a-f]{12}\]$/s;
const MAX_TEXT = 180;

/** What the end of one of our descriptions says. Anyone can copy it, so by itself it never justifies a revocation. */
export interface Mark {
  text: string;
  controlPlane: string;
  fleet: string;
}

export function fleetMark(resource: Managed): string {
  return shortHash([tenantOf(resource), fleetIdOf(resource)], 8);
}

export function descriptionText(resource: Managed<TokenParameters>): string {
  return resource.spec.forProvider.description ?? fleetIdOf(resource).slice(0, MAX_TEXT);
}

/** Ends in a nonce, by which a token is found again if the answer to its creation is lost. */
export function newDescription(resource: Managed<TokenParameters>, controlPlane: string): string {
  return `${descriptionText(resource)} [tfagents ${controlPlane} ${fleetMark(resource)} ${randomBytes(6).toString('hex')}]`;
}

export function markIn(description: string): Mark | undefined {
  const [, text, controlPlane, fleet] = MARK.exec(description) ?? [];
  return text !== undefined && controlPlane && fleet ? { text, controlPlane, fleet } : undefined;
}
