import * as z from 'zod';
import type { Feature } from '../feature.ts';
import { mode } from '../settings/section.ts';

/** Not built yet: it only holds the feature's place in the list and in config.yaml. */
export const exceptions: Feature = {
  section: { key: 'exceptions', schema: z.looseObject({ mode }) },
  routes: [],
  subscriptions: () => [],
  chores: async () => [],
  crds: async () => [],
};
