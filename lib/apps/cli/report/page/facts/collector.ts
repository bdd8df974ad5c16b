import type { Feeds } from '../../../../../core/feeds/exploitation.ts';
import type { Severity } from '../../../../../core/findings/findings.ts';
import type { FailureRow } from '../../../../../core/findings/inventory-rows.ts';
import type { AuditsRead } from '../../audit-coverage.ts';
import type { ClusterReader, Scope } from '../../clusters.ts';
import type { Coverage } from '../../coverage.ts';
import { SECTIONS, type Section } from '../../sections.ts';
import { requireRoom } from '../limits.ts';
import { pack } from '../packed.ts';
import { type AuditFacts, auditFactsOf, controlFactsOf } from './audits.ts';
import type { ClusterFacts, ExceptionFacts, Facts, List } from './facts.ts';
import { ImageCollector } from './images.ts';

export interface ClusterRead {
  readonly failures: readonly FailureRow[];
  /** Absent when its audits were not asked for. */
  readonly audits: AuditsRead | undefined;
  readonly exceptions: readonly ExceptionFacts[];
}

/** Collects the page's facts while a report is made, so that the fleet is read once and the two agree. */
export class FactCollector {
  readonly #scope: Scope;
  readonly #sections: readonly Section[];
  readonly #clusters = new Map<string, ClusterRead & { reader: ClusterReader; audited: AuditFacts | undefined }>();
  #images: ImageCollector | undefined;
  #failures = 0;

  constructor(scope: Scope, sections: readonly Section[]) {
    this.#scope = scope;
    this.#sections = sections;
  }

  async addCluster(reader: ClusterReader, read: ClusterRead): Promise<void> {
    this.#failures += read.failures.length;
    requireRoom('failed checks', this.#failures);
    const audited = read.audits && (await auditFactsOf(reader, this.#scope, read.failures));
    this.#clusters.set(reader.name, { ...read, failures: [], reader, audited });
  }

  /** Call it once, after every cluster has been added. */
  startImages(feeds: Feeds, containers: number): ImageCollector {
    requireRoom('containers', containers);
    const waivers = this.#clusters.entries().map(([name, { reader }]) => [name, reader.waivers] as const);
    this.#images = new ImageCollector(feeds, new Map(waivers));
    return this.#images;
  }

  async facts({ namespaces, feeds, waiverProblem }: Coverage, minSeverity: Severity): Promise<Facts> {
    const [scope, sections, images] = [this.#scope, this.#sections, this.#images as ImageCollector];
    const read = scope.clusters.flatMap((name) => this.#clusters.get(name) ?? []);
    const audited = read.flatMap((each) => each.audited ?? []);
    const isWhole = sections.length === SECTIONS.length;
    const history = isWhole && scope.index?.clusters.size ? await scope.index.history(scope, minSeverity) : undefined;
    const { rows: trend, ...times } = history?.trend ?? { rows: [], steps: 0, stepMs: 0, since: [] };
    return {
      ...{ namespaces, feeds, waiverProblem, sections },
      clusters: read.map(({ reader, audits, audited }) => clusterFactsOf(reader, audits, audited?.problem)),
      waivers: images.waivers.values,
      controls: sections.includes('checks') ? controlFactsOf(audited) : [],
      history: isWhole ? times : undefined,
      rows: {
        ...images.rows(),
        failures: pack(audited.flatMap(({ failures }) => failures)),
        groups: pack(audited.flatMap(({ groups }) => groups)),
        auditGaps: pack(audited.flatMap(({ gaps }) => gaps)),
        exceptions: pack(read.flatMap(({ exceptions }) => exceptions)),
        changes: pack(history?.changes ?? []),
        trend: pack(trend),
      },
    };
  }
}

function clusterFactsOf(
  reader: ClusterReader,
  audits: AuditsRead | undefined,
  problem: string | undefined,
): ClusterFacts {
  const { name, isReachable, problems, indexed, unread } = reader;
  const lacks: Readonly<Record<List, boolean>> = {
    containers: unread.has('containers') || unread.has('workloads'),
    checks: unread.has('failures') || unread.has('audits') || problem !== undefined,
    exceptions: unread.has('reachingExceptions'),
  };
  return {
    ...{ name, isReachable, indexed: indexed && { asOf: indexed.asOf } },
    problems: problem && problems.length === 0 ? [problem] : problems,
    unread: (Object.keys(lacks) as List[]).filter((list) => lacks[list] || indexed?.problem),
    audits: audits && !problem && !unread.has('audits') ? { note: audits.note, problems: audits.problems } : undefined,
  };
}
