import { queueHandler } from '../lib/runtime/handler.ts';
import { deliverEvents } from '../lib/webhooks/deliver.ts';

export const handler = queueHandler(deliverEvents);
