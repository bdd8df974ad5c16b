// Whether one Waiver holds, and if not, why.
import { describeIssues } from '../../base/document.ts';
import { clip } from '../../base/text.ts';
import type { WaiverObject } from './api.ts';
import { allowsNamespace, type WaiverSettings } from './settings.ts';
import { OWN_NAMESPACE_ONLY, reachesNothing, specSchema, waiverOf } from './spec.ts';
import { hasExpired, type Waiver } from './waiver.ts';

export type WaiverState = 'InForce' | 'Expired' | 'Invalid' | 'NamespaceNotAllowed' | 'TooMany';

export interface Assessed {
  readonly object: WaiverObject;
  readonly state: WaiverState;
  readonly message: string;
  /** Absent when its spec is invalid. */
  readonly waiver?: Waiver;
}

const MAX_MESSAGE_LENGTH = 1000;

export function assess(object: WaiverObject, settings: WaiverSettings, now: number): Assessed {
  const { namespace = '', name } = object.metadata;
  const { data, error } = specSchema.safeParse(object.spec);
  if (!data) {
    const issues = error.issues.map((issue) => ({ ...issue, path: ['spec', ...issue.path] }));
    return { object, state: 'Invalid', message: clip(describeIssues(issues), MAX_MESSAGE_LENGTH) };
  }
  const waiver = waiverOf({ namespace, name }, data);
  const is = (state: WaiverState, message: string): Assessed => ({ object, state, message, waiver });
  if (!allowsNamespace(settings, namespace))
    return is('NamespaceNotAllowed', `The setting waivers.namespaces does not allow Waivers in ${namespace}.`);
  if (reachesNothing(waiver)) return is('Invalid', OWN_NAMESPACE_ONLY);
  if (hasExpired(waiver, now)) return is('Expired', `It expired at ${waiver.expiresAt}.`);
  const until = waiver.expiresAt ? `until ${waiver.expiresAt}` : 'with no expiry';
  return is('InForce', `It holds for ${waiver.confinedTo ? `the namespace ${namespace}` : 'the cluster'}, ${until}.`);
}
