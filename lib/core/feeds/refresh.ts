import { stat } from 'node:fs/promises';
import { messageOf } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import { clip } from '../../base/text.ts';
import { FEED_OFF, type FleetSettings, isFeedFile } from '../../clients/fleet/settings.ts';
import type { Runtime } from '../controller/runtime.ts';
import { downloadFeed } from './download.ts';
import { parseEpss, parseKev } from './formats.ts';
import { FEED_NAMES, type FeedName, putFeed, putFeedRecord, readFeedRecord } from './state.ts';

export const PUBLIC_FEEDS: Readonly<Record<FeedName, string>> = {
  kev: 'https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json',
  epss: 'https://epss.empiricalsecurity.com/epss_scores-current.csv.gz',
};

const PARSERS = { kev: parseKev, epss: parseEpss };
const REFRESH_MS = 24 * 3_600_000;
const RETRY_MS = 3_600_000;
const TIMEOUT_MS = 60_000;

/** `undefined` for a feed that is left as it is. */
export function sourceOf(name: FeedName, configured: string | undefined, mayUsePublic: boolean): string | undefined {
  return configured ?? (mayUsePublic ? PUBLIC_FEEDS[name] : undefined);
}

/** Fetches each feed that is due. A failure is recorded, and the last good copy stays. */
export async function refreshFeeds(runtime: Runtime): Promise<void> {
  await refreshNamedFeeds(runtime, (await runtime.fleet.settings()).feeds, !runtime.trivy.database.skipsUpdates());
}

type Needs = Pick<Runtime, 'store' | 'log' | 'now' | 'host' | 'shutdown'>;

export async function refreshNamedFeeds(
  runtime: Needs,
  feeds: FleetSettings['feeds'],
  mayUsePublic: boolean,
): Promise<void> {
  await Promise.all(
    FEED_NAMES.map((name) => {
      const source = sourceOf(name, feeds?.[name], mayUsePublic);
      return source && refresh(runtime, name, source);
    }),
  );
}

async function refresh({ store, log, now, host, shutdown }: Needs, name: FeedName, from: string): Promise<void> {
  const isFile = isFeedFile(from);
  const changedAt = isFile && host === 'local' ? (await stat(from).catch(() => undefined))?.ctimeMs : undefined;
  const tried = { source: hashOf([from, changedAt]), triedAt: new Date(now()).toISOString() };
  const last = await readFeedRecord(store, name);
  const waitMs = last?.problem ? RETRY_MS : REFRESH_MS;
  if (last?.source === tried.source && now() - Date.parse(last.triedAt) < waitMs) return;
  if (from === FEED_OFF) return last && putFeedRecord(store, name, tried);

  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    if (isFile && host === 'aws') throw new Error('on AWS, a feed must be a URL');
    const feed = PARSERS[name](await downloadFeed(from, AbortSignal.any([timeout, ...(shutdown ? [shutdown] : [])])));
    await putFeed(store, name, feed);
    const copy = { fetchedAt: tried.triedAt, releasedAt: feed.releasedAt, entries: feed.ids.length };
    await putFeedRecord(store, name, { ...tried, copy });
  } catch (error) {
    if (shutdown?.aborted) return;
    const problem = timeout.aborted ? `it took over ${TIMEOUT_MS / 1000} s` : clip(messageOf(error), 300);
    log.warn('a feed could not be fetched', { feed: name, cause: problem });
    await putFeedRecord(store, name, { ...tried, problem, copy: last?.copy });
  }
}
