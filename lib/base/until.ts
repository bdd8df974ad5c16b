import { setTimeout as sleep } from 'node:timers/promises';

/** Looks until there is something to find. `undefined` when the time is up. */
export async function until<T>(
  look: () => Promise<T | undefined | false>,
  timeoutMs: number,
  pollMs = 1000,
): Promise<T | undefined> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(pollMs)) {
    const found = await look();
    if (found !== undefined && found !== false) return found;
    if (Date.now() >= deadline) return undefined;
  }
}
