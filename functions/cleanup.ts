import { handleCleanup } from '../lib/cleanup/handle.ts';
import { lambda } from '../lib/runtime/handler.ts';

export const handler = lambda(handleCleanup);
