import * as z from 'zod';
import { hashOf } from '../../base/hash.ts';
import { coversNamespace, namespaceFilter } from '../../base/namespace-filter.ts';
import type { ClusterView } from '../informer/subscription.ts';
import { mode, type Section } from '../settings/section.ts';
import type { Settings } from '../settings/settings.ts';
import { HOME_NAMESPACE, WAIVERS } from './api.ts';

const schema = z.strictObject({
  mode,
  /** Whose own Waivers hold. Unlike the other sections' filters, an empty `include` means none. */
  namespaces: z
    .preprocess((value) => (Array.isArray(value) ? { include: value } : value), namespaceFilter())
    .prefault({}),
});

export type WaiverSettings = z.output<typeof schema>;

export const waiverSection: Section<WaiverSettings> = { key: 'waivers', schema };

export function allowsNamespace({ namespaces }: WaiverSettings, namespace: string): boolean {
  return namespace === HOME_NAMESPACE || (namespaces.include.length > 0 && coversNamespace(namespaces, namespace));
}

/** Why no waiver holds in a cluster, if none does. A pause only delays their effect. */
export function whyNoneHolds(settings: Settings): string | undefined {
  if (settings.chartPredates(waiverSection)) return "The cluster's chart is older than waivers.";
  if (settings.stops(waiverSection)) return 'The settings under waivers are invalid.';
  const { mode } = settings.of(waiverSection);
  return mode === 'enforce' ? undefined : `The setting waivers.mode is ${mode}.`;
}

/** For the id of a subscription to what is judged. Its objects are queued again when other waivers come to hold. */
export function underWaivers({ settings, find }: ClusterView): string {
  if (whyNoneHolds(settings)) return 'under no waivers';
  return `under waivers ${hashOf([settings.of(waiverSection), !!find(WAIVERS.group, WAIVERS.kind)])}`;
}
