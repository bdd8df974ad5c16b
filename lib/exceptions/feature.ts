import type { Feature } from '../feature.ts';
import { syncExceptionsRoute } from './routes.ts';
import { type ExceptionSettings, exceptionSection } from './settings.ts';
import { exceptionSubscriptions } from './subscriptions.ts';

export const exceptions: Feature<ExceptionSettings> = {
  section: exceptionSection,
  routes: [syncExceptionsRoute],
  subscriptions: exceptionSubscriptions,
  chores: async (context) => (await import('./chores.ts')).exceptionChores(context),
  crds: async () => (await import('./crd.ts')).SOURCE_CRDS,
};
