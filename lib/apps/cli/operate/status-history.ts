// What `ashore status` shows of the index and of notifications.
import { ago } from '../../../base/duration.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Store } from '../../../clients/store/store.ts';
import { readManifest } from '../../../core/history/manifest.ts';
import { type RuleStatus, readRuleStatuses } from '../../../features/notifications/index.ts';
import { table } from '../../terminal/output.ts';

export interface IndexStatus {
  /** When the cluster was last read whole. */
  readonly asOf: string | null;
  /** What the last reading could not read. */
  readonly problems: readonly string[];
  /** Why the index cannot be opened. */
  readonly damage: string | null;
}

export interface NotificationStatus {
  readonly rules: readonly RuleStatus[];
  readonly damage: string | null;
}

/** Permissions that were enough for an earlier release must stay enough. */
const damageIn = (error: unknown): string | null =>
  error instanceof Error && error.name === 'AccessDenied' ? null : messageOf(error);

export function readIndexStatus(store: Store, cluster: string): Promise<IndexStatus> {
  return readManifest(store, cluster).then(
    (manifest) => ({ asOf: manifest?.readAt ?? null, problems: manifest?.problems ?? [], damage: null }),
    (error: unknown) => ({ asOf: null, problems: [], damage: damageIn(error) }),
  );
}

export function readNotificationStatus(store: Store, now: number): Promise<NotificationStatus> {
  return readRuleStatuses(store, now).then(
    (rules) => ({ rules, damage: null }),
    (error: unknown) => ({ rules: [], damage: damageIn(error) }),
  );
}

export function describeRules({ rules }: NotificationStatus): string[] {
  const rows = rules.map(({ name, deliveredAt, failure }) => [
    name,
    deliveredAt ? ago(deliveredAt) : 'never',
    failure ? `${ago(failure.at)}: ${failure.message}` : '-',
  ]);
  return rows.length > 0 ? ['', ...table(['NOTIFICATION', 'LAST DELIVERY', 'FAILED SINCE'], rows)] : [];
}
