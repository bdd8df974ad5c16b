import { Command } from 'commander';
import { messageOf } from '../../../base/errors.ts';
import { printable } from '../../../base/text.ts';
import { type BackendOptions, openBackend, withBackendOptions } from '../../backend/options.ts';
import type { ResyncReport } from '../../cleanup/resync.ts';
import { examples, repeatable } from '../../terminal/arguments.ts';
import { Terminal } from '../../terminal/terminal.ts';

interface Options extends BackendOptions {
  readonly cluster?: readonly string[];
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export function cleanupCommand(): Command {
  return withBackendOptions(new Command('cleanup'))
    .description('run the scheduled cleanup now: purge, rescan what is due, expire and repair')
    .option('--cluster <name>', 'only this cluster; repeatable', repeatable)
    .option('--dry-run', 'list what would be done')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('ashore cleanup --dry-run', 'ashore cleanup --stage prod --cluster east'))
    .action(cleanUp);
}

async function cleanUp(options: Options): Promise<void> {
  const { dryRun = false, json } = options;
  const [{ cleanupAction }, { chosenClusters }, { default: pLimit }] = await Promise.all([
    import('../../admin/cleanup.ts'),
    import('../../backend/backend.ts'),
    import('p-limit'),
  ]);
  await using backend = await openBackend(options, new Terminal().log);
  const host = backend.kind === 'local' ? await backend.host() : undefined;
  const reports = await pLimit(16).map(await chosenClusters(backend, options.cluster), async (cluster) => {
    const failed = (error: unknown): ResyncReport => ({ chores: [], total: 0, problems: [messageOf(error)] });
    return { cluster, ...(await backend.call(cleanupAction, cluster, { dryRun }).catch(failed)) };
  });
  if (!dryRun) await host?.settle(options.cluster);
  const deadLetters = host ? await host.deadLetters() : 0;

  const verdict = dryRun ? 'would be done' : backend.kind === 'aws' ? 'queued' : 'carried out';
  const lines = reports.flatMap(({ cluster, chores, total, problems }) => [
    `${cluster}: ${total} ${total === 1 ? 'chore' : 'chores'} ${verdict}`,
    ...chores.map((chore) => `  ${chore}`),
    ...(total > chores.length ? [`  and ${total - chores.length} more`] : []),
    ...problems.map((problem) => `  failed: ${problem}`),
  ]);
  console.log(json ? JSON.stringify({ dryRun, clusters: reports }, null, 2) : lines.map(printable).join('\n'));
  if (deadLetters > 0 || reports.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
}
