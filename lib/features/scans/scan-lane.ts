import type { Fleet } from '../../clients/fleet/fleet.ts';
import { messageSchema, parseBody } from '../../clients/queue/message.ts';
import { registryOf } from '../../core/findings/image-reference.ts';
import { scanImageQueue } from '../../core/images/queues.ts';
import { sourceOf } from './pull.ts';

/** The host that a `scan-image` message would pull from. It is empty for one that pulls nothing. */
export async function scanLaneOf(fleet: Fleet, body: string): Promise<string> {
  try {
    const { cluster, keys } = parseBody(body, messageSchema);
    const { repository, cause } = scanImageQueue.key.parse(keys[0]);
    return cause ? '' : registryOf(sourceOf(await fleet.settings(), cluster, repository).repository);
  } catch {
    // The function reports what is wrong.
    return '';
  }
}
