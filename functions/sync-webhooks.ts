import { queueHandler } from '../lib/runtime/handler.ts';
import { syncWebhooks } from '../lib/webhooks/sync.ts';

export const handler = queueHandler(syncWebhooks);
