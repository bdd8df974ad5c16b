import { plural } from '../../../../base/text.ts';

/** What a page can hold and still open in a few seconds. */
const LIMITS = {
  containers: 150_000,
  'findings and packages in its images': 6_000_000,
  'failed checks': 500_000,
  rows: 500_000,
} as const;

export const NARROWERS = '--cluster, --namespace, --exclude-namespace, --owner or --section';

/** A page never leaves rows out, so past a limit there is none. */
export function requireRoom(what: keyof typeof LIMITS, count: number, narrowers = NARROWERS): void {
  if (count <= LIMITS[what]) return;
  throw new Error(
    `a page can hold ${plural(LIMITS[what], what, what)}, and this one would have more; narrow it with ${narrowers}, or choose another --format`,
  );
}
