import type { Feature } from '../feature.ts';
import { type WatcherSettings, watcherSection } from './settings.ts';

export const watchers: Feature<WatcherSettings> = {
  section: watcherSection,
  routes: [],
  subscriptions: () => [],
  chores: async () => [],
  crds: async () => [],
};
