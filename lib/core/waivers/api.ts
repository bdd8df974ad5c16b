import type { Condition } from '../../clients/kube/conditions.ts';
import type { KubeObject, Resource } from '../../clients/kube/objects.ts';
import { SETTINGS_CONFIG_MAP } from '../settings/settings.ts';

/** A Waiver here holds for its whole cluster. */
export const HOME_NAMESPACE: string = SETTINGS_CONFIG_MAP.namespace;

export const WAIVERS: Resource = {
  group: 'ashore.dev',
  version: 'v1alpha1',
  kind: 'Waiver',
  plural: 'waivers',
  namespaced: true,
};

export interface WaiverObject extends KubeObject {
  /** The CRD lets mistakes through, so that the status can name them. */
  readonly spec?: unknown;
  readonly status?: { readonly observedGeneration?: number | undefined; readonly conditions?: readonly Condition[] };
}
