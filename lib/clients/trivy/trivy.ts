import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { parseDuration } from '../../base/duration.ts';
import { isMissingFile } from '../../base/errors.ts';
import { Database } from './database.ts';
import { killedAtOurDeath } from './leash.ts';
import { inPrivateDir, removeAbandonedDirs } from './private-dir.ts';
import { watchProgress } from './progress.ts';
import { StalledError, TrivyError, type TrivyOutput, type TrivyRun, type TrivyRunner } from './runner.ts';

export { TrivyError };

/** All that Trivy sees of our environment. AWS credentials are not among it. */
const PASSED_THROUGH = [
  'PATH',
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  ...['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
];
const OUTPUT_KEPT = 64 * 1024;
const DIR_PREFIX = 'ashore-trivy-';

function progressTimeoutOf({ ASHORE_PULL_PROGRESS_TIMEOUT: text }: NodeJS.ProcessEnv): number {
  const ms = parseDuration(text || '1m');
  if (!ms || ms < 1000 || ms > 900_000)
    throw new Error(`ASHORE_PULL_PROGRESS_TIMEOUT is "${text}"; expected a duration from 1s to 15m, such as 90s`);
  return ms;
}

/** Runs the `trivy` on PATH, without a shell. */
export class Trivy implements TrivyRunner {
  readonly database: Database;
  /** How long a download may make no progress. */
  readonly progressTimeoutMs: number;
  readonly #env: Readonly<Record<string, string | undefined>>;
  #version: string | undefined;
  #tidied: Promise<unknown> | undefined;

  constructor(env: NodeJS.ProcessEnv, defaultCacheDir: string) {
    this.#env = Object.fromEntries(PASSED_THROUGH.map((name) => [name, env[name]]));
    this.progressTimeoutMs = progressTimeoutOf(env);
    this.database = new Database(this, resolve(env.TRIVY_CACHE_DIR || defaultCacheDir), env);
  }

  /** Removes the folders, and the logins in them, of processes that are gone. It does that once. */
  removeLeftovers(): Promise<unknown> {
    this.#tidied ??= Promise.all([removeAbandonedDirs(tmpdir(), DIR_PREFIX), this.database.removeAbandonedDownloads()]);
    return this.#tidied;
  }

  /** Gives `work` a folder that only we can read, and removes it afterwards, or when this process dies. */
  async inPrivateDir<T>(work: (dir: string) => Promise<T>): Promise<T> {
    // Lambda keeps /tmp when it restarts a function that crashed.
    await this.removeLeftovers();
    return inPrivateDir(tmpdir(), DIR_PREFIX, work);
  }

  /** Resolves to the start of what it printed; results belong in an `--output` file. Throws `TrivyError`, or the abort's reason. */
  async run({ args, dir, signal, env }: TrivyRun): Promise<TrivyOutput> {
    signal.throwIfAborted();
    // Most functions never start Trivy, and their cold start is shorter without this module.
    const child = process.getBuiltinModule('node:child_process').spawn('trivy', args, {
      cwd: dir,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        ...this.#env,
        HOME: dir,
        TMPDIR: dir,
        DOCKER_CONFIG: dir,
        AWS_EC2_METADATA_DISABLED: 'true',
        TRIVY_DISABLE_TELEMETRY: 'true',
        TRIVY_SKIP_VERSION_CHECK: 'true',
        TRIVY_NO_PROGRESS: 'true',
        // Our signal is the timeout.
        TRIVY_TIMEOUT: '1h',
        ...env,
      },
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output.stdout = (output.stdout + text).slice(0, OUTPUT_KEPT);
    });
    child.stderr.setEncoding('utf8').on('data', (text) => {
      output.stderr = (output.stderr + text).slice(-OUTPUT_KEPT);
    });
    const kill = (): boolean => child.kill('SIGKILL');
    signal.addEventListener('abort', kill);
    let hasStalled = false;
    const onStall = (): void => {
      hasStalled = kill();
    };
    try {
      const { pid } = child;
      using _leash = pid === undefined ? undefined : killedAtOurDeath(pid);
      // Only `trivy image` uses the network.
      using _watch = pid && args[0] === 'image' ? watchProgress(pid, this.progressTimeoutMs, onStall) : undefined;
      const [code, killedBy] = await once(child, 'close');
      signal.throwIfAborted();
      if (hasStalled) throw new StalledError(this.progressTimeoutMs);
      if (code !== 0) throw new TrivyError(output.stderr, killedBy ?? code);
      return output;
    } catch (error) {
      throw isMissingFile(error)
        ? new Error('trivy is not on PATH; see https://trivy.dev for how to install it')
        : error;
    } finally {
      signal.removeEventListener('abort', kill);
    }
  }

  /** Changes when Trivy does. conda-forge's builds all call themselves "dev", so their size tells them apart. */
  async version(signal: AbortSignal): Promise<string> {
    this.#version ??= await this.inPrivateDir(async (dir) => {
      const { stdout } = await this.run({ args: ['version', '--format', 'json'], dir, signal });
      const { Version } = JSON.parse(stdout) as { Version: string };
      return Version === 'dev' ? `dev+${await this.#programBytes()}` : Version;
    });
    return this.#version;
  }

  async #programBytes(): Promise<number | undefined> {
    const candidates = (this.#env.PATH ?? '')
      .split(delimiter)
      .map((dir) => stat(join(dir, 'trivy')).catch(() => undefined));
    return (await Promise.all(candidates)).find((stats) => stats?.isFile())?.size;
  }
}
