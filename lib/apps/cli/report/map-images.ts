import { remember } from '../../../base/collections.ts';
import { messageOf } from '../../../base/errors.ts';
import { caveatsOf } from '../../../core/findings/caveats.ts';
import type { Finding } from '../../../core/findings/findings.ts';
import type { ScanResult } from '../../../core/findings/results.ts';
import { imageNameOf, type ScanCoverage, scanCoverageOf } from '../../../core/images/coverage.ts';
import type { Judged } from '../../../core/waivers/waivers.ts';
import { inSteps, type Scope } from './clusters.ts';
import { byPlace, type Image, imageOf, type Judgements, type Use } from './images.ts';
import type { Running, Selection } from './selection.ts';

/** Loads each distinct image's result once. Only what `summarise` keeps of it stays in memory. */
export function mapImages<T>(
  scope: Scope,
  { running, resultOf }: Pick<Selection, 'running' | 'resultOf'>,
  summarise: (image: Image, result: ScanResult | undefined, judged: Judgements) => T | Promise<T>,
): Promise<T[]> {
  const groups = Map.groupBy(
    running,
    ({ digest, repository, tag, platform }) => `${digest || `${repository}:${tag}`} ${platform}`,
  );
  return inSteps(scope, 'images', [...groups.values()], async (rows) => {
    const [first] = rows as [Running];
    let unreadable: ScanCoverage | undefined;
    const result = await (first.digest ? resultOf(first) : undefined)?.catch((error: unknown) => {
      unreadable = { state: 'unscanned', reason: `Its result cannot be read: ${messageOf(error)}` };
      return undefined;
    });
    const judge = result && judgeOf(result, scope);
    const judged = new Map<Use, Judged<Finding>>();
    const uses = rows
      .map((row) => {
        const judgement = judge?.(row);
        const use = useOf(row, unreadable ?? scanCoverageOf(row, result, scope), judgement?.waived.length || undefined);
        if (judgement) judged.set(use, judgement);
        return use;
      })
      .sort(byPlace);
    const { scannedAt, databaseBuiltAt, os } = result ?? {};
    const caveats = result ? caveatsOf(result) : [];
    return summarise(imageOf(uses, { scannedAt, databaseBuiltAt, os, caveats }), result, judged);
  });
}

function judgeOf(result: ScanResult, { onlyFixable }: Scope): (row: Running) => Judged<Finding> {
  const findings = onlyFixable ? result.findings.filter(({ fixedVersion }) => fixedVersion) : result.findings;
  const distinct = new Map<string, Judged<Finding>>();
  return (row) => {
    const place = { namespace: row.namespace, workload: { kind: row.kind, name: row.workload }, image: row };
    const judged = row.waivers.vulnerabilities({ dependants: result.dependants, findings }, place);
    return remember(distinct, JSON.stringify(judged.waived.map(({ at, waiver }) => [at, waiver])), () => judged);
  };
}

function useOf(row: Running, scanCoverage: ScanCoverage, waivedFindings: number | undefined): Use {
  const { cluster, namespace, kind, workload, container, digest, platform, specImages, pods, owner } = row;
  const image = imageNameOf(row);
  const { state, reason } = scanCoverage;
  return {
    cluster,
    namespace,
    kind,
    workload,
    container,
    image,
    digest,
    platform,
    specImages,
    pods,
    state,
    reason,
    owner,
    waivedFindings,
  };
}
