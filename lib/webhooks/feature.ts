import type { Feature } from '../feature.ts';
import { admissionChore } from './drift.ts';
import { deliverEventsRoute, syncWebhooksRoute } from './routes.ts';
import { type WatcherSettings, watcherSection } from './settings.ts';
import { watcherSubscriptions } from './subscriptions.ts';

export const watchers: Feature<WatcherSettings> = {
  section: watcherSection,
  routes: [syncWebhooksRoute, deliverEventsRoute],
  subscriptions: watcherSubscriptions,
  chores: async ({ cluster }) => [admissionChore(cluster)],
  crds: async () => [(await import('./crd.ts')).WATCHER_CRD],
};
