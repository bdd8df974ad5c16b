import { messageOf } from '../../base/errors.ts';
import { DENIED, type Login, withoutSecrets, writeLogin } from './login.ts';
import type { TrivyRunner } from './runner.ts';

/** How to get into a mirror of a database. */
export interface MirrorAccess {
  readonly registry: string;
  readonly logins: readonly Login[];
  /** Why a login could not be had. */
  readonly notes: readonly string[];
  readonly ca?: string | undefined;
}

export type MirrorAccessFinder = (repository: string) => Promise<MirrorAccess>;

export const ANONYMOUS: MirrorAccess = { registry: '', logins: [], notes: [] };

export interface Download {
  /** The flag with which Trivy fetches this database and does nothing else. */
  readonly flag: string;
  /** The variable that names its mirrors, and that variable's value. Without one, Trivy uses its public copies. */
  readonly variable: string;
  readonly mirrors: string | undefined;
  readonly accessTo: MirrorAccessFinder;
  readonly cacheDir: string;
  readonly signal: AbortSignal;
}

export const mirrorsIn = (list = ''): string[] => list.split(',').flatMap((each) => each.trim() || []);

/** Fetches a database from the first of its mirrors that serves it. The error holds no secret, and has no `cause`. */
export async function downloadDatabase(trivy: TrivyRunner, download: Download): Promise<void> {
  const mirrors = mirrorsIn(download.mirrors);
  const problems: string[] = [];
  for (const repository of mirrors.length > 0 ? mirrors : ['']) {
    const problem = await tryRepository(trivy, download, repository);
    if (problem === undefined) return;
    problems.push(problem);
  }
  throw new Error(problems.join('; '));
}

/** Tries each login in turn, and then none. Returns what went wrong. */
async function tryRepository(
  trivy: TrivyRunner,
  { flag, variable, accessTo, cacheDir, signal }: Download,
  repository: string,
): Promise<string | undefined> {
  const { registry, logins, notes, ca } = repository ? await accessTo(repository) : ANONYMOUS;
  const args = ['image', flag, '--cache-dir', cacheDir, '--cache-backend', 'memory'];
  let denial: string | undefined;
  for (const login of [...logins, undefined]) {
    try {
      await trivy.inPrivateDir(async (dir) => {
        const flags = await writeLogin(dir, registry, { login, ca });
        await trivy.run({ args: [...args, ...flags], dir, signal, env: { [variable]: repository } });
      });
      return undefined;
    } catch (error) {
      const message = withoutSecrets(messageOf(error), logins);
      if (!(repository && DENIED.test(message))) return message;
      denial ??= message;
    }
  }
  const advice = `Authentication to ${registry} failed. Give it credentials or ecr in the fleet's registries.`;
  return [advice, ...notes, denial].join(' ');
}
