import { syncExceptions } from '../lib/exceptions/reconcile.ts';
import { queueHandler } from '../lib/runtime/handler.ts';

export const handler = queueHandler(syncExceptions);
