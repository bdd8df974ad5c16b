// What other features and the webhook server may use of this one.

export { admissionChore, admissionSubscriptions } from './drift.ts';
export { moduleName } from './names.ts';
export { deliverEventsRoute, type EventKey, eventKey, eventKeyOf } from './routes.ts';
export { watcherSection } from './settings.ts';
