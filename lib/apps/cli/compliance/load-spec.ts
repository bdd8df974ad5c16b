import { readFile, stat } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { isMissingFile, messageOf } from '../../../base/errors.ts';
import { printable } from '../../../base/text.ts';
import { isDnsName } from '../../../clients/kube/validation.ts';
import { BUILT_IN_SPECS, builtInSpec, type ComplianceSpec, parseSpec } from '../../../features/reports/index.ts';
import { complianceSpecAction } from '../../admin/compliance.ts';
import type { Scope } from '../report/clusters.ts';

/** Far above the limit of a spec. It keeps a file that was named by mistake from being read into memory. */
const MAX_READ_BYTES = 4 * 1024 * 1024;
/** Trivy's users write @FILE. */
const FILE_NAME = /^@|[/\\]|\.(ya?ml|json)$/i;

/** A built-in spec, or that of a file. `undefined` for a name that can only be a ClusterComplianceReport's. */
export async function localSpec(name: string): Promise<ComplianceSpec | undefined> {
  const builtIn = builtInSpec(name);
  if (builtIn) return builtIn;
  const file = name.replace(/^@/, '');
  try {
    const { size } = await stat(file);
    if (size > MAX_READ_BYTES) throw new Error('far larger than a spec may be');
    return parseSpec(await readFile(file, 'utf8'));
  } catch (error) {
    const isNoFile = isMissingFile(error) || (error as NodeJS.ErrnoException).code === 'EISDIR';
    if (isNoFile && !FILE_NAME.test(name)) return undefined;
    throw new Error(printable(`${file}: ${isNoFile ? 'there is no such file' : messageOf(error)}`), { cause: error });
  }
}

/** Any cluster may supply the spec, and the whole fleet is judged by it. Clusters that have one must agree. */
export async function specInClusters(
  { backend, clusters }: Pick<Scope, 'backend' | 'clusters'>,
  name: string,
): Promise<ComplianceSpec> {
  const problems: string[] = [];
  const answers = await pLimit(16).map(isDnsName(name) ? clusters : [], async (cluster) => {
    const answer = await backend
      .call(complianceSpecAction, cluster, { name })
      .catch((error: unknown) => void problems.push(` ${cluster}: ${messageOf(error)}.`));
    return answer?.spec ? [{ cluster, spec: answer.spec }] : [];
  });
  const [first, ...others] = answers.flat();
  if (!first) {
    const builtIn = BUILT_IN_SPECS.map(({ id }) => id).join(', ');
    const message = `no spec named "${name}" was found. Give a file, a ClusterComplianceReport's name, or one of ${builtIn}.`;
    throw new Error(printable(message + problems.sort().join('')));
  }
  const differing = others.find(({ spec }) => !isDeepStrictEqual(spec.controls, first.spec.controls));
  if (!differing) return first.spec;
  throw new Error(
    `${first.cluster} and ${differing.cluster} have different controls under the name ${name}; save one of them with --cluster and --manifest, and give that file`,
  );
}
