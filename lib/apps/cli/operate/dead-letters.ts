import { compareText } from '../../../base/collections.ts';
import { ago } from '../../../base/duration.ts';
import { plural } from '../../../base/text.ts';
import type { Key } from '../../../clients/queue/queue-spec.ts';
import { type DeadLetter, parseDeadLetter, wasRefused } from '../../admin/dead-letters.ts';
import { type AdminClient, openAdminClient } from '../../backend/admin-client.ts';
import { openBackend } from '../../backend/options.ts';
import { FUNCTION_NAMES } from '../../host/queue-depths.ts';
import { conclude } from '../../terminal/output.ts';
import { Terminal } from '../../terminal/terminal.ts';
import type { DeadLetterOptions } from './options.ts';

interface Shown extends Pick<DeadLetter, 'id' | 'function' | 'at'> {
  /** Null when the body cannot be read. */
  readonly cluster: string | null;
  readonly keys: readonly Key[];
  readonly cause: string;
  readonly refused: boolean;
}

const NO_CAUSE = "SQS gave up on it: the function kept crashing, timing out or being throttled; see the function's log";

export async function listDeadLetters(options: DeadLetterOptions): Promise<void> {
  await using admin = await openAdminClient(options);
  const { chosen, unseen } = await scan(admin, options, async () => []);
  conclude(options, { ok: chosen.length + unseen === 0, deadLetters: chosen, unseen }, [
    ...chosen.flatMap((letter) => describe(letter, letter.cause)),
    `${chosen.length > 0 ? plural(chosen.length, 'dead letter') : 'No dead letters'}.`,
    ...describeUnseen(unseen),
  ]);
}

export async function discardDeadLetters(options: DeadLetterOptions & { readonly all?: boolean }): Promise<void> {
  if (!(options.all || options.id || options.cluster || options.function))
    throw new Error('say which to discard: --id, --cluster, --function or --all');
  await using admin = await openAdminClient(options);
  const { chosen, unseen } = await scan(admin, options, async (letters) => letters);
  conclude(options, { ok: unseen === 0, discarded: chosen, unseen }, [
    `Discarded ${plural(chosen.length, 'dead letter')}.`,
    ...describeUnseen(unseen),
  ]);
}

export async function redriveDeadLetters(options: DeadLetterOptions): Promise<void> {
  await using admin = await openAdminClient(options);
  await using backend = await openBackend(options, new Terminal('warn').log);
  const host = backend.kind === 'local' ? await backend.host() : undefined;
  const reasons = new Map<string, string>();
  const { chosen, unseen } = await scan(admin, options, async (letters) => {
    const { kept } = await backend.order({ order: 'redrive', letters: [...letters] });
    for (const [id, reason] of Object.entries(kept)) reasons.set(id, reason);
    return letters.filter(({ id }) => !reasons.has(id));
  });
  await host?.settle();
  const failedAgain = host ? await host.deadLetters() : 0;

  const redriven = chosen.filter(({ id }) => !reasons.has(id));
  const kept = chosen.flatMap((letter) => {
    const reason = reasons.get(letter.id);
    return reason === undefined ? [] : { ...letter, reason };
  });
  conclude(options, { ok: kept.length + failedAgain + unseen === 0, redriven, kept, failedAgain, unseen }, [
    ...kept.flatMap((letter) => describe(letter, `not sent: ${letter.reason}`)),
    `Sent ${plural(redriven.length, 'dead letter')} again.`,
    ...(kept.length > 0 ? [`Kept ${kept.length}; \`ashore dead-letters discard --id ID\` removes one.`] : []),
    ...(failedAgain > 0 ? [`${failedAgain} failed again; see \`ashore dead-letters list\`.`] : []),
    ...describeUnseen(unseen),
  ]);
}

/** Hands the letters that the flags choose to `take`, and removes those that it returns. */
async function scan(
  admin: AdminClient,
  options: DeadLetterOptions,
  take: (letters: readonly DeadLetter[]) => Promise<readonly DeadLetter[]>,
): Promise<{ chosen: Shown[]; unseen: number }> {
  const names = [...new Set(options.function ?? FUNCTION_NAMES)];
  const unknown = names.find((name) => !FUNCTION_NAMES.includes(name));
  if (unknown) throw new Error(`there is no function named "${unknown}" (there are: ${FUNCTION_NAMES.join(', ')})`);
  const isChosen = ({ id, cluster }: Shown): boolean =>
    (options.id?.includes(id) ?? true) && (options.cluster?.includes(cluster ?? '') ?? true);

  const counts = await admin.letters.count();
  const chosen: Shown[] = [];
  const unseen = await Promise.all(
    names.map(async (name) => {
      let left = counts.get(name) ?? 0;
      await admin.letters.scan(name, async (letters) => {
        left -= letters.length;
        const some = letters.filter((letter) => isChosen(show(letter)));
        chosen.push(...some.map(show));
        return some.length > 0 ? take(some) : [];
      });
      return Math.max(0, left);
    }),
  );
  const missing = options.id?.find((id) => !chosen.some((letter) => letter.id === id));
  if (missing && chosen.length === 0) throw new Error(`there is no dead letter with the id ${missing}`);
  return {
    chosen: chosen.sort((a, b) => compareText(a.at, b.at)),
    unseen: unseen.reduce((sum, each) => sum + each, 0),
  };
}

function show(letter: DeadLetter): Shown {
  const { id, at, cause = NO_CAUSE } = letter;
  const head = { id, function: letter.function, at, cause, refused: wasRefused(letter) };
  try {
    const { cluster, requests } = parseDeadLetter(letter);
    return { ...head, cluster, keys: requests.map(({ key }) => key) };
  } catch {
    return { ...head, cluster: null, keys: [] };
  }
}

function describe({ id, function: name, at, cluster, keys }: Shown, remark: string): string[] {
  const first =
    keys.length > 0 ? [`  ${plural(keys.length, 'key')}, first ${JSON.stringify(keys[0]).slice(0, 200)}`] : [];
  return [`${id}  ${name}  ${cluster ?? 'unreadable'}  ${ago(at)}`, ...first, `  ${remark}`];
}

function describeUnseen(unseen: number): string[] {
  if (unseen === 0) return [];
  return [`SQS counts about ${unseen} more: behind others of their FIFO group, or being read by somebody else.`];
}
