import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { isMissingFile, messageOf } from '../../../base/errors.ts';
import { hashOf } from '../../../base/hash.ts';
import { readAtMost } from '../../../base/streams.ts';
import { plural, printable } from '../../../base/text.ts';
import { putFleetSet, readFleetSet } from '../../../core/waivers/fleet-set.ts';
import { hasExpired, type Waiver } from '../../../core/waivers/waiver.ts';
import { MAX_BYTES, readWaiverFiles, TOO_LARGE, type WaiverFile } from '../../../features/waivers/index.ts';
import { openAdminClient } from '../../backend/admin-client.ts';
import type { BackendOptions } from '../../backend/options.ts';
import { conclude } from '../../terminal/output.ts';

export interface ApplyOptions extends BackendOptions {
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

const MAX_SHOWN = 20;

export async function applyWaivers(names: readonly string[], options: ApplyOptions): Promise<void> {
  const { waivers, problems, warnings } = readWaiverFiles(await load(names));
  if (problems.length > 0)
    throw new Error(
      `nothing was changed:\n${firstOf(problems)
        .map((line) => `  ${line}`)
        .join('\n')}`,
    );
  const expired = waivers.filter((waiver) => hasExpired(waiver, Date.now()));
  const lapses = expired.map(({ source, expiresAt }) => `${source}: it expired at ${expiresAt}, and hides nothing`);
  for (const warning of firstOf([...warnings, ...lapses])) console.error(`warning: ${warning}`);
  await (options.dryRun ? (await import('./preview.ts')).previewWaivers(waivers, options) : replace(waivers, options));
}

function firstOf(lines: readonly string[]): string[] {
  const more = lines.length - MAX_SHOWN;
  return [...lines.slice(0, MAX_SHOWN).map(printable), ...(more > 0 ? [`and ${more} more`] : [])];
}

async function load(names: readonly string[]): Promise<WaiverFile[]> {
  const files: WaiverFile[] = [];
  let room = MAX_BYTES;
  for (const name of new Set(names)) {
    const bytes = await readAtMost(name === '-' ? process.stdin : createReadStream(name), room, TOO_LARGE).catch(
      (cause: unknown) => {
        const problem = isMissingFile(cause) ? 'there is no such file' : messageOf(cause);
        throw new Error(`nothing was changed: ${name}: ${problem}`, { cause });
      },
    );
    room -= bytes.length;
    files.push({ name: name === '-' ? 'standard input' : name, bytes });
  }
  return files;
}

async function replace(waivers: readonly Waiver[], options: ApplyOptions): Promise<void> {
  await using admin = await openAdminClient(options);
  const before = await readFleetSet(admin.store);
  const isChanged = before.problem !== undefined || hashOf(before.waivers) !== hashOf(waivers);
  if (isChanged) await putFleetSet(admin.store, waivers, Date.now());
  // This runs even if nothing changed, so that repeating an interrupted command completes it.
  await admin.backend?.order({ order: 'announce-waivers' }).catch((cause: unknown) => {
    const effect = 'the waivers are stored, but clusters will follow only at the next cleanup';
    throw new Error(`${effect}: ${messageOf(cause)}`, { cause });
  });

  const count = plural(waivers.length, 'waiver');
  const next =
    admin.backend || (await admin.depths())
      ? 'The clusters follow within a minute.'
      : `No \`ashore run\` is using ${resolve(options.stateDir)} now. The clusters follow at its next start.`;
  const replaced = before.problem ? 'a damaged set' : before.waivers.length.toLocaleString('en');
  conclude(
    options,
    { ok: true, isChanged, waivers: waivers.length },
    isChanged ? [`The fleet now has ${count}, in place of ${replaced}.`, next] : [`Unchanged: the fleet has ${count}.`],
  );
}
