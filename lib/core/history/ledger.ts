// What is known to be in each workload, and since when. Changes are the difference between two ledgers.
import { remember } from '../../base/collections.ts';
import type { Bucket } from '../../clients/store/store.ts';
import type { Waived } from '../findings/findings.ts';
import { decodeDocument, encodeDocument, readWhole } from './files.ts';
import type { Manifest } from './manifest.ts';
import type { FindingInWorkload } from './tables.ts';

type Facts = 'type' | 'advisory' | 'package' | 'version' | 'severity' | 'fixedVersion' | 'title' | 'url' | 'exploited';

/** An advisory in a package, whatever its version or file, or a check. */
export interface Entry extends Pick<FindingInWorkload, Facts> {
  readonly waiver?: Waived | undefined;
  /** Absent if it has been there since the slot began. That lets slots of different ages share their entries. */
  readonly firstSeen?: number | undefined;
  /** A closed one is remembered for a while, so that a rollback reopens it. */
  readonly closedAt?: number | undefined;
}

export type SlotId = Pick<FindingInWorkload, 'namespace' | 'kind' | 'workload' | 'container'>;

/** A workload's container. For checks it is the workload, with no container. */
export interface Slot extends SlotId, Pick<FindingInWorkload, 'owner' | 'image' | 'digest'> {
  readonly since: number;
  /** The digests that the entries were found in. For checks, the kinds of the audited objects. */
  readonly sources: readonly string[];
  readonly entries: readonly Entry[];
}

export const slotKey = ({ namespace, kind, workload, container }: SlotId): string =>
  JSON.stringify([namespace, kind, workload, container]);

export const entryKey = (entry: Pick<Entry, 'advisory' | 'package'>): string => `${entry.advisory} ${entry.package}`;

export function inWorkload(cluster: string, slot: Slot, entry: Entry): FindingInWorkload {
  const { namespace, kind, workload, container, owner, image, digest, since } = slot;
  const { closedAt: _, waiver, firstSeen = since, ...facts } = entry;
  const place = { cluster, namespace, kind, workload, container, owner, image, digest };
  return { ...place, ...facts, waiver: waiver?.reason, firstSeen };
}

/** Each distinct entry, and each distinct list of them, is stored once. */
interface Stored {
  readonly entries: readonly Entry[];
  readonly lists: readonly (readonly number[])[];
  readonly slots: readonly (Omit<Slot, 'entries'> & { readonly list: number })[];
}

export function encodeLedger(slots: readonly Slot[]): Uint8Array {
  const [entries, lists] = [new Map<string, number>(), new Map<string, number>()];
  const numbered = (known: Map<string, number>, value: unknown): number =>
    remember(known, JSON.stringify(value), () => known.size);
  const shared = new Map<readonly Entry[], number>();
  const rows = slots.map(({ entries: own, ...slot }) => {
    const numbers = (): number[] => own.map((entry) => numbered(entries, entry));
    return { ...slot, list: remember(shared, own, () => numbered(lists, numbers())) };
  });
  const values = <T>(known: Map<string, number>): T[] => Array.from(known.keys(), (text) => JSON.parse(text));
  return encodeDocument({ entries: values(entries), lists: values(lists), slots: rows } satisfies Stored);
}

/** In the order of `slotKey`. */
export async function readLedger(bucket: Bucket, { ledger }: Pick<Manifest, 'ledger'>): Promise<Slot[]> {
  return ledger ? decodeLedger(await readWhole(bucket, ledger)) : [];
}

export function decodeLedger(bytes: Uint8Array): Slot[] {
  const stored = decodeDocument<Stored>(bytes);
  const lists = stored.lists.map((numbers) => numbers.map((at) => stored.entries[at] as Entry));
  return stored.slots.map(({ list, ...slot }) => ({ ...slot, entries: lists[list] ?? [] }));
}
