import * as z from 'zod';
import type { QueueSpec } from '../../clients/queue/queue-spec.ts';
import { mode, type Section } from '../settings/section.ts';

export const indexSection: Section = { key: 'index', schema: z.strictObject({ mode }) };

/** One key stands for the whole cluster. Without a cause, it is `ashore cleanup`'s, and the store is checked too. */
const indexKey = z.object({
  /** `changed`: the cluster may have changed. `drained`: a local command has no other work left. */
  cause: z.enum(['changed', 'drained']).optional(),
});

export type IndexKey = z.output<typeof indexKey>;

export const syncIndexQueue: QueueSpec<IndexKey> = {
  name: 'sync-index',
  key: indexKey,
  group: (cluster) => [cluster],
  timeoutSeconds: 600,
  // The clusters in one batch share the function's memory, and each is held there whole.
  batchSize: 2,
};
