import pLimit from 'p-limit';
import { remember } from '../../../base/collections.ts';
import { messageOf } from '../../../base/errors.ts';
import type { NamespaceFilter } from '../../../base/namespace-filter.ts';
import type { Severity } from '../../../core/findings/findings.ts';
import type { Asked } from '../../../core/findings/inventory.ts';
import type { ContainerRow, ScanRow, WorkloadRow } from '../../../core/findings/inventory-rows.ts';
import { isOwnedBy } from '../../../core/findings/ownership.ts';
import type { ImageId } from '../../../core/findings/results.ts';
import type { FleetSet } from '../../../core/waivers/fleet-set.ts';
import type { Waiver } from '../../../core/waivers/waiver.ts';
import { Waivers } from '../../../core/waivers/waivers.ts';
import type { Evidence } from '../../../features/reports/index.ts';
import { evidenceAction, unpackEvidence } from '../../admin/compliance.ts';
import { type InventoryPage, inventoryAction, type PartName, type RowOf } from '../../admin/inventory.ts';
import { runningRows } from '../../admin/running.ts';
import type { Backend } from '../../backend/backend.ts';
import type { History } from './history.ts';
import { joinSelections, liveSelection, type Running, type Selection, type Wanted } from './selection.ts';

/** What one run of a command looks at, and where it reports its progress. */
export interface Scope {
  readonly backend: Pick<Backend, 'call' | 'store'>;
  readonly clusters: readonly string[];
  readonly namespaces: NamespaceFilter;
  /** Epoch milliseconds. */
  readonly now: number;
  /** A result that rests on an advisory database of this age is stale. */
  readonly maxDatabaseAgeMs: number;
  readonly fleetSet: FleetSet;
  /** Only what belongs to these. */
  readonly owners?: readonly string[] | undefined;
  /** Advisories with no fix are left out. */
  readonly onlyFixable?: boolean | undefined;
  /** Absent when every cluster is read live. */
  readonly index?: FleetIndex | undefined;
  /** An empty step takes the progress bar away. */
  progress(step: string, done: number, total: number): void;
}

export interface Part extends Partial<Pick<InventoryPage, 'objects' | 'note'>> {
  readonly rows: readonly unknown[];
}

/** A cluster that the index answers for. A damaged file is an error, and never a part that is missing. */
export interface IndexedCluster {
  /** When the cluster was last read whole. */
  readonly asOf: string;
  readonly isReachable: boolean;
  /** Why that may no longer be its state. */
  readonly problem?: string | undefined;
  read(part: PartName, asked: Asked, waivers: Waivers): Promise<Part>;
  evidence(
    asked: Pick<Asked, 'namespaces'> & { readonly checks: readonly string[]; readonly withOwners?: boolean },
    waivers: Waivers,
  ): Promise<Evidence>;
}

export interface FleetIndex {
  readonly clusters: ReadonlyMap<string, IndexedCluster>;
  select(
    scope: Scope,
    readers: readonly ClusterReader[],
    wanted: Wanted,
    alsoLive: readonly ImageId[],
  ): Promise<Selection>;
  history(scope: Scope, minSeverity: Severity): Promise<History>;
}

/** Joins the containers that were read live with the index's. Call it after each reader's `running`. */
export async function selectRunning(
  scope: Scope,
  readers: readonly ClusterReader[],
  running: readonly Running[],
  wanted: Wanted,
): Promise<Selection> {
  const live = liveSelection(scope.backend.store, running);
  if (!scope.index?.clusters.size) return live;
  return joinSelections(live, await scope.index.select(scope, readers, wanted, running));
}

/**
 * Reads one cluster's inventory. If a part fails, the rows read so far are kept and the failure is added to `problems`.
 */
export class ClusterReader {
  readonly name: string;
  readonly problems: string[] = [];
  /** The parts that were asked for and not read whole. */
  readonly unread = new Set<PartName>();
  isReachable = false;
  readonly indexed: IndexedCluster | undefined;
  /** Why no waiver holds here, if none does. */
  waiverNote: string | undefined;
  readonly #scope: Scope;
  /** Absent when no waiver holds here, or they could not be read. */
  #ownWaivers: readonly Waiver[] | undefined;
  readonly #waivers = new Map<readonly Waiver[], Waivers>();

  constructor(scope: Scope, name: string) {
    this.#scope = scope;
    this.name = name;
    this.indexed = scope.index?.clusters.get(name);
    this.isReachable = this.indexed?.isReachable ?? false;
    if (this.indexed?.problem) this.problems.push(this.indexed.problem);
  }

  /** `undefined` unless the whole part was read. */
  async read<Name extends PartName>(
    part: Name,
    take: (row: RowOf<Name>) => void,
    check?: string,
  ): Promise<Pick<InventoryPage, 'objects' | 'note'> | undefined> {
    const { backend, namespaces, owners } = this.#scope;
    if (this.indexed) {
      const { rows, objects = 0, note } = await this.indexed.read(part, { namespaces, owners, check }, this.waivers);
      for (const row of rows) take(row as RowOf<Name>);
      return { objects, note };
    }
    this.unread.add(part);
    // If the first request to a cluster failed, do not wait for it again.
    if (!this.isReachable && this.problems.length > 0) return undefined;
    let page: InventoryPage | undefined;
    let objects = 0;
    try {
      do {
        page = await backend.call(inventoryAction, this.name, { part, namespaces, check, owners, from: page?.next });
        this.isReachable = true;
        objects += page.objects;
        for (const row of page.rows) take(row as RowOf<Name>);
      } while (page.next);
      this.unread.delete(part);
      return { objects, note: page.note };
    } catch (error) {
      this.problems.push(this.isReachable ? `cannot read its ${part}: ${messageOf(error)}` : messageOf(error));
      return undefined;
    }
  }

  /** What compliance is judged by. Unlike `read`, it throws. For an indexed cluster, read its waivers first. */
  async evidence(checks: readonly string[], { withOwners = false } = {}): Promise<Evidence> {
    const { backend, namespaces } = this.#scope;
    const asked = { namespaces, checks, withOwners };
    if (this.indexed) return this.indexed.evidence(asked, this.waivers);
    return unpackEvidence((await backend.call(evidenceAction, this.name, asked)).packed);
  }

  /** Those that hold here, once `running` or `readWaivers` has read them. */
  get waivers(): Waivers {
    return this.waiversWith(this.#scope.fleetSet.waivers);
  }

  /** Those that would hold if the fleet had this set. */
  waiversWith(fleet: readonly Waiver[]): Waivers {
    const own = this.#ownWaivers;
    return own ? remember(this.#waivers, fleet, () => new Waivers([own, fleet], this.#scope.now)) : new Waivers([], 0);
  }

  async readWaivers(): Promise<void> {
    const own: Waiver[] = [];
    const page = await this.read('waivers', (waiver) => own.push(waiver));
    this.waiverNote = page?.note;
    this.#ownWaivers = page && !page.note ? own : undefined;
  }

  /** None for a cluster that the index answers for, since `selectRunning` reads those together. */
  async running(): Promise<Running[]> {
    const parts = { scans: [] as ScanRow[], containers: [] as ContainerRow[], workloads: [] as WorkloadRow[] };
    // Scans are read first because they need no settings. A cluster with invalid settings then does not look
    // unreachable.
    if (!this.indexed) await this.read('scans', (row) => parts.scans.push(row));
    await this.readWaivers();
    if (this.indexed) return [];
    // Unless all pods were read, a workload may only seem to have none.
    if (await this.read('containers', (row) => parts.containers.push(row)))
      await this.read('workloads', (row) => parts.workloads.push(row));
    const { name: cluster, waivers } = this;
    const rows = await runningRows(this.#scope.backend.store, cluster, parts, {
      isWanted: ({ owner }) => isOwnedBy(this.#scope.owners, owner),
      onError: (error) => this.problems.push(`cannot read its resolved tags and failed scans: ${messageOf(error)}`),
    });
    return rows.map((row) => ({ ...row, cluster, waivers }));
  }
}

/** Does `work` for each item, a few at a time, and reports the progress. */
export function inSteps<T, R>(
  { progress }: Scope,
  step: string,
  items: readonly T[],
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  let done = 0;
  progress(step, done, items.length);
  return pLimit(16).map(items, (item) => work(item).finally(() => progress(step, ++done, items.length)));
}
