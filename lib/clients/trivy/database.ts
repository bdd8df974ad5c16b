import { mkdir, mkdtemp, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { DatabaseCopy, type DatabaseLayout, type Inspection, isWholeSqlite, type Metadata } from './database-copy.ts';
import { ANONYMOUS, downloadDatabase, type MirrorAccessFinder } from './database-download.ts';
import { inPrivateDir, removeAbandonedDirs } from './private-dir.ts';
import { TrivyError, type TrivyOutput, type TrivyRun, type TrivyRunner } from './runner.ts';

/** Nothing is wrong with the image, so this is retried and never recorded against it. */
export class DatabaseError extends Error {
  override readonly name = 'DatabaseError';
}

interface Kind extends DatabaseLayout {
  readonly name: string;
  readonly downloadFlag: string;
  readonly mirrorVariable: string;
  readonly skipVariable: string;
  /** As in Trivy: a database that is overdue upstream is not fetched more often than this. */
  readonly minRefreshMs: number;
}

const ADVISORIES: Kind = {
  name: 'advisory database',
  folder: 'db',
  file: 'trivy.db',
  downloadFlag: '--download-db-only',
  mirrorVariable: 'TRIVY_DB_REPOSITORY',
  skipVariable: 'TRIVY_SKIP_DB_UPDATE',
  minRefreshMs: 3_600_000,
};

const JAVA: Kind = {
  name: 'Java database',
  folder: 'java-db',
  file: 'trivy-java.db',
  // Trivy leaves out a JAR that it fails to look up, and still succeeds.
  isWhole: isWholeSqlite,
  downloadFlag: '--download-java-db-only',
  mirrorVariable: 'TRIVY_JAVA_DB_REPOSITORY',
  skipVariable: 'TRIVY_SKIP_JAVA_DB_UPDATE',
  minRefreshMs: 24 * 3_600_000,
};

/** One need for the advisories. */
export interface Wanted {
  /** The empty folder that is to hold them. */
  readonly dir: string;
  readonly isUsable: (metadata: Metadata) => boolean;
  /** Fills `dir` from a mirror. */
  readonly download: () => Promise<void>;
}

export interface Freshness {
  /** Epoch milliseconds. A copy that was downloaded before this is not fresh. */
  readonly fetchedAfter?: number | undefined;
  /** The mirror is known to have nothing newer than that, whatever the copy says of its next update. */
  readonly isLatest?: boolean;
  /** Meets the need from elsewhere, if it can. */
  readonly obtain?: (wanted: Wanted) => Promise<void>;
}

type Obtain = (wanted: Omit<Wanted, 'isUsable'>) => Promise<void>;

const DOWNLOAD_PREFIX = 'download-';
/** A mirror may itself serve a database that Trivy cannot read, and every retry would otherwise fetch it. */
const MIN_REPAIR_INTERVAL_MS = 60_000;
// The default cache backend is a file that locks out a second Trivy.
const READING_FLAGS = ['--cache-backend', 'memory', '--skip-db-update', '--skip-java-db-update'];

/** Trivy's two databases in the cache folder, which on Lambda lasts as long as the execution environment. */
export class Database {
  readonly #trivy: TrivyRunner;
  readonly #cacheDir: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #advisories: DatabaseCopy;
  readonly #java: DatabaseCopy;
  readonly #downloads = new Map<Kind, Promise<void>>();
  #accessTo: MirrorAccessFinder = async () => ANONYMOUS;
  /** The stamp of advisories that Trivy could not read. */
  #unreadable: string | undefined;
  #repairedAt = 0;

  constructor(trivy: TrivyRunner, cacheDir: string, env: NodeJS.ProcessEnv) {
    this.#trivy = trivy;
    this.#cacheDir = cacheDir;
    this.#env = env;
    this.#advisories = new DatabaseCopy(cacheDir, ADVISORIES);
    this.#java = new DatabaseCopy(cacheDir, JAVA);
  }

  /** Says where the logins for the mirrors come from. It is asked only when a download is due. */
  logInWith(accessTo: MirrorAccessFinder): void {
    this.#accessTo = accessTo;
  }

  get mirrors(): string | undefined {
    return this.#env[ADVISORIES.mirrorVariable];
  }

  /** Fetches the advisories unless they are sound and fresh. Returns when they were built. */
  async ensure(signal: AbortSignal, freshness: Freshness = {}): Promise<string> {
    await this.#downloads.get(ADVISORIES)?.catch(() => undefined);
    let found = await this.#advisories.inspect();
    const needsRepair =
      found.state === 'sound' &&
      found.stamp === this.#unreadable &&
      Date.now() - this.#repairedAt >= MIN_REPAIR_INTERVAL_MS;
    if (
      !this.skipsUpdates() &&
      (needsRepair || !(found.state === 'sound' && isFresh(ADVISORIES, found.metadata, freshness)))
    ) {
      const isUsable = (metadata: Metadata): boolean => !needsRepair && isFresh(ADVISORIES, metadata, freshness);
      const { obtain } = freshness;
      await this.#fetch(ADVISORIES, this.#advisories, signal, obtain && ((wanted) => obtain({ ...wanted, isUsable })));
      if (needsRepair) this.#repairedAt = Date.now();
      found = await this.#advisories.inspect();
    }
    if (found.state !== 'sound') throw this.#unusable(ADVISORIES, found.state);
    return new Date(found.metadata.UpdatedAt).toISOString();
  }

  /**
   * Runs a Trivy command that may read the databases, after `ensure`. The Java database is large, so it is fetched only
   * when Trivy meets a JAR, and the command then runs again. Trivy does not fetch it by itself, because that run holds
   * a tenant's login and not the mirror's.
   */
  async run(run: TrivyRun): Promise<TrivyOutput> {
    const java = await this.#java.inspect();
    if (this.#canUseJava(java)) return this.#runWith(this.#cacheDir, run);
    try {
      return await this.#runWith(await this.#cacheWithoutJava(run.dir), run);
    } catch (error) {
      if (!(error instanceof TrivyError && error.message.includes('Unable to initialize the Java DB'))) throw error;
    }
    if (this.skipsUpdates(JAVA)) throw this.#unusable(JAVA, java.state);
    // Another scan may have fetched it meanwhile.
    if (!this.#canUseJava(await this.#java.inspect())) await this.#fetch(JAVA, this.#java, run.signal);
    return this.#runWith(this.#cacheDir, run);
  }

  removeAbandonedDownloads(): Promise<void> {
    return removeAbandonedDirs(this.#cacheDir, DOWNLOAD_PREFIX);
  }

  async #runWith(cacheDir: string, run: TrivyRun): Promise<TrivyOutput> {
    const [command = '', ...rest] = run.args;
    const advisories = await this.#advisories.inspect();
    const blameAdvisories = (detail: string): DatabaseError => {
      if (advisories.state === 'sound') this.#unreadable = advisories.stamp;
      return this.#unusable(ADVISORIES, 'damaged', detail);
    };
    const args = [command, '--cache-dir', cacheDir, ...READING_FLAGS, ...rest];
    const output = await this.#trivy.run({ ...run, args }).catch((error: unknown) => {
      const detail = error instanceof TrivyError ? damageIn(error) : undefined;
      throw detail ? blameAdvisories(detail) : error;
    });
    // Trivy only warns of this, and reports the finding without its severity.
    const unread = /\tWARN\tUnable to get vulnerability details.*?(json unmarshal error[^"]*)/.exec(output.stderr)?.[1];
    if (unread) throw blameAdvisories(unread);
    return output;
  }

  /** The real folder is left as it is, because a running scan may open the Java database again for its next layer. */
  async #cacheWithoutJava(dir: string): Promise<string> {
    const cacheDir = await mkdtemp(join(dir, 'cache-'));
    await symlink(this.#advisories.dir, join(cacheDir, ADVISORIES.folder));
    return cacheDir;
  }

  #canUseJava(found: Inspection): boolean {
    return found.state === 'sound' && (this.skipsUpdates(JAVA) || isFresh(JAVA, found.metadata, {}));
  }

  /** Scans that need a database at the same time share one download. */
  #fetch(
    kind: Kind,
    copy: DatabaseCopy,
    signal: AbortSignal,
    obtain: Obtain = ({ download }) => download(),
  ): Promise<void> {
    const download =
      this.#downloads.get(kind) ??
      this.#download(kind, copy, signal, obtain).finally(() => this.#downloads.delete(kind));
    this.#downloads.set(kind, download);
    return download;
  }

  /** Downloads into an empty folder, since Trivy would keep a database that it considers fresh. */
  async #download(kind: Kind, copy: DatabaseCopy, signal: AbortSignal, obtain: Obtain): Promise<void> {
    const { downloadFlag: flag, mirrorVariable: variable } = kind;
    const download = { flag, variable, mirrors: this.#env[variable], accessTo: this.#accessTo, signal };
    try {
      await mkdir(this.#cacheDir, { recursive: true });
      await inPrivateDir(this.#cacheDir, DOWNLOAD_PREFIX, async (cacheDir) => {
        await obtain({
          dir: join(cacheDir, kind.folder),
          download: () => downloadDatabase(this.#trivy, { ...download, cacheDir }),
        });
        await copy.replaceFrom(cacheDir);
      });
    } catch (cause) {
      throw new DatabaseError(`the ${kind.name} could not be downloaded: ${messageOf(cause)}`, { cause });
    }
  }

  skipsUpdates({ skipVariable }: Kind = ADVISORIES): boolean {
    return /^(1|t|true)$/i.test(this.#env[skipVariable] ?? '');
  }

  #unusable(kind: Kind, state: Inspection['state'], detail?: string): DatabaseError {
    const problem =
      state === 'missing'
        ? `there is no ${kind.name} in ${this.#cacheDir}`
        : `the ${kind.name} in ${this.#cacheDir} is damaged${detail ? ` (${detail})` : ''}`;
    const remedy = this.skipsUpdates(kind) ? `unset ${kind.skipVariable} to fetch it` : 'it will be fetched again';
    return new DatabaseError(`${problem}; ${remedy}`);
  }
}

function isFresh({ minRefreshMs }: Kind, metadata: Metadata, { fetchedAfter = 0, isLatest }: Freshness): boolean {
  const downloadedAt = Date.parse(metadata.DownloadedAt);
  const dueAt = Math.max(Date.parse(metadata.NextUpdate), downloadedAt + minRefreshMs);
  return downloadedAt >= fetchedAfter && (!!isLatest || Date.now() < dueAt);
}

/** Anchored, because the rest of a message may be a registry's own words. */
const UNREADABLE =
  /^run error: (init error: DB error: |\w+ scan error: (scan error: |scan failed: )+failed to detect vulnerabilities: .*unmarshal)/;
const GO_PANIC = 2;

/** Trivy's words for a failure that the advisory database caused. */
function damageIn({ message, stderr, exit }: TrivyError): string | undefined {
  if (exit !== GO_PANIC) return UNREADABLE.test(message) ? message : undefined;
  const isInDatabase = /^go\.etcd\.io\/bbolt/m.test(stderr) && !stderr.includes('out of memory');
  return isInDatabase ? (/^(panic|fatal error): .*/m.exec(stderr)?.[0] ?? 'Trivy crashed') : undefined;
}
