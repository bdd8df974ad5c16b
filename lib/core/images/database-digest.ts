import { messageOf } from '../../base/errors.ts';
import { ANONYMOUS, type Download, mirrorsIn } from '../../clients/trivy/database-download.ts';
import { withoutSecrets } from '../../clients/trivy/login.ts';
import { RefusalError, Repository } from '../../clients/trivy/registry.ts';
import { parseImageReference } from '../findings/image-reference.ts';

/** Trivy's own, in its order. */
const PUBLIC_MIRRORS = ['mirror.gcr.io/aquasec/trivy-db:2', 'ghcr.io/aquasecurity/trivy-db:2'];
/** Trivy takes the version of its database's schema for a missing tag. */
const DEFAULT_TAG = '2';
const TIMEOUT_MS = 10_000;

/** The digest of the advisory database at the first mirror that answers. */
export async function publishedDigest(
  { mirrors, accessTo, signal }: Pick<Download, 'mirrors' | 'accessTo' | 'signal'>,
  known: string | undefined,
): Promise<string> {
  const [named, problems] = [mirrorsIn(mirrors), new Set<string>()];
  for (const mirror of named.length > 0 ? named : PUBLIC_MIRRORS) {
    const { repository = '', tag = DEFAULT_TAG, digest } = parseImageReference(mirror);
    const { logins, ca } = named.length > 0 ? await accessTo(mirror) : ANONYMOUS;
    for (const login of [...logins, undefined]) {
      try {
        const patience = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
        return digest ?? (await new Repository(repository, { login, ca }, patience).digestOf(tag, known));
      } catch (error) {
        problems.add(`${mirror}: ${withoutSecrets(messageOf(error), logins)}`);
        if (!(error instanceof RefusalError)) break;
      }
    }
  }
  throw new Error([...problems].join('; '));
}
