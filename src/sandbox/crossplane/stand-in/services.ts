import type { KubeClient } from '../../../provider/kube/client';
import type { ObjectRef } from '../../../provider/kube/objects';
import type { Discovery } from '../../clusters/manifests';
import type { FunctionClient } from '../functions';
import type { Cache } from './cache';
import type { Recorder } from './recorder';

/** What the stand-in's controllers share. */
export interface Services {
  client: KubeClient;
  cache: Cache;
  discovery: Discovery;
  recorder: Recorder;
  functions: Map<string, FunctionClient>;
  logError: (ref: ObjectRef, error: unknown) => void;
}
