import * as z from 'zod';
import { coversNamespace, namespaceFilter } from '../../base/namespace-filter.ts';
import type { Part } from '../../core/findings/inventory.ts';
import { requireGranted } from '../../core/findings/inventory.ts';
import type { Section } from '../../core/settings/section.ts';
import { auditSection, audits, checks, customChecks, failures } from '../../features/audits/index.ts';
import { exceptionSection, exceptions, reachingExceptions } from '../../features/exceptions/index.ts';
import { containers, scanSection, scans, workloads } from '../../features/scans/index.ts';
import { waiverObjects, waivers } from '../../features/waivers/index.ts';
import type { ClusterAction } from './cluster-action.ts';

const PARTS = {
  containers,
  workloads,
  scans,
  checks,
  failures,
  customChecks,
  audits,
  exceptions,
  reachingExceptions,
  waivers,
  waiverObjects,
};
export type PartName = keyof typeof PARTS;
const SECTIONS: Readonly<Record<PartName, Section | undefined>> = {
  containers: scanSection,
  workloads: scanSection,
  scans: scanSection,
  checks: auditSection,
  failures: auditSection,
  customChecks: auditSection,
  audits: auditSection,
  exceptions: exceptionSection,
  reachingExceptions: exceptionSection,
  // Under an older chart these answer with a note, and read nothing.
  waivers: undefined,
  waiverObjects: undefined,
};
export type RowOf<Name extends PartName> = (typeof PARTS)[Name] extends Part<infer Row> ? Row : never;

const cursor = z.object({ resource: z.int().min(0), continue: z.string().optional() });
const input = z.object({
  part: z.enum(Object.keys(PARTS) as PartName[]),
  namespaces: namespaceFilter(),
  check: z.string().max(256).optional(),
  owners: z.array(z.string()).readonly().optional(),
  from: cursor.optional(),
});

export interface InventoryPage {
  readonly rows: readonly unknown[];
  /** How many objects the rows were made from. */
  readonly objects: number;
  readonly note: string | undefined;
  /** Absent on the last page. */
  readonly next: z.output<typeof cursor> | undefined;
}

// A response is limited to 6 MB and five minutes. These lower limits leave room for the list page that crosses them.
// They also keep the caller's memory small and its progress bar moving.
const ENOUGH_BYTES = 1_000_000;
const ENOUGH_LISTS = 8;

/** One page of one part of a cluster's inventory, for `ashore find` and `ashore report`. It only reads. */
export const inventoryAction: ClusterAction<z.output<typeof input>, InventoryPage> = {
  name: 'inventory',
  input,
  async run({ part, namespaces, check, owners, from = { resource: 0 } }, clusterContext) {
    const section = SECTIONS[part];
    if (section) await requireGranted(clusterContext, section);
    const reading = await PARTS[part](clusterContext, { namespaces, check, owners });
    if ('rows' in reading) return { rows: reading.rows, objects: 0, note: reading.note, next: undefined };
    const { resources, pageSize, note, concernsOtherNamespaces, outlined, rowsOf } = reading;
    const [only, ...more] = concernsOtherNamespaces ? [] : namespaces.include;
    const namespace = more.length === 0 && !only?.includes('*') ? only : undefined;
    const kube = clusterContext.kube('off');
    const rows: unknown[] = [];
    let [at, bytes, objects] = [from, 0, 0];

    for (let lists = 0; lists < ENOUGH_LISTS && bytes < ENOUGH_BYTES; lists++) {
      const resource = resources[at.resource];
      if (!resource) break;
      const scope = { namespace: resource.namespaced ? namespace : undefined, outlined };
      const page = await kube.page(resource, { ...scope, limit: pageSize, continue: at.continue });
      const wanted = page.items.filter(
        ({ metadata }) => concernsOtherNamespaces || coversNamespace(namespaces, metadata.namespace ?? ''),
      );
      const found = await rowsOf(wanted);
      rows.push(...found);
      objects += wanted.length;
      bytes += Buffer.byteLength(JSON.stringify(found));
      at = page.continue ? { resource: at.resource, continue: page.continue } : { resource: at.resource + 1 };
    }
    return { rows, objects, note, next: at.resource < resources.length ? at : undefined };
  },
};
