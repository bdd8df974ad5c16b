import { ago } from '../../../base/duration.ts';
import type { Feeds } from '../../../core/feeds/exploitation.ts';
import type { FeedStatus } from '../../../core/feeds/state.ts';

function describeFeed(name: string, { fetchedAt, releasedAt, problem }: FeedStatus, now: number): string {
  const copy = fetchedAt
    ? `${name}${releasedAt ? ` of ${releasedAt}` : ''}, fetched ${ago(fetchedAt, now)}`
    : `no ${name} feed`;
  return problem ? `${copy} (the last try failed: ${problem})` : copy;
}

export function describeFeeds({ kev, epss }: Feeds['status'], now: number): string {
  const unknown = kev.fetchedAt ? '' : 'unknown; ';
  return `Exploitation: ${unknown}${describeFeed('KEV', kev, now)}; ${describeFeed('EPSS', epss, now)}.`;
}

/** Why finding nothing exploited would prove nothing. */
export function whyNoCatalogue(
  { kev: { fetchedAt } }: Feeds['status'],
  now: number,
  maxAgeMs: number,
): string | undefined {
  if (!fetchedAt) return 'there is no KEV feed; see feeds in the fleet settings';
  return now - Date.parse(fetchedAt) < maxAgeMs ? undefined : 'the KEV feed is older than --max-database-age allows';
}
