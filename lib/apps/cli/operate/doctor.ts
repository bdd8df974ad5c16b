import { styleText } from 'node:util';
import pLimit from 'p-limit';
import { messageOf } from '../../../base/errors.ts';
import { plural, printable } from '../../../base/text.ts';
import { type Check, fail } from '../../admin/doctor/check.ts';
import { doctorAction } from '../../admin/doctor/examine.ts';
import { chosenClusters } from '../../backend/backend.ts';
import { openBackend } from '../../backend/options.ts';
import type { Stack } from '../../backend/stack.ts';
import { conclude } from '../../terminal/output.ts';
import { Terminal } from '../../terminal/terminal.ts';
import { CLUSTERS_AT_ONCE, withContexts } from './fleet-wide.ts';
import type { FleetOptions } from './options.ts';

const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;
const INVOKE_FIX = 'check that you may invoke the cleanup function, and that it is deployed from this version';

/** Each cluster is printed as soon as its checks finish, so one that hangs delays no other. */
export async function examineFleet(options: FleetOptions): Promise<void> {
  const terminal = new Terminal();
  await using backend = await openBackend(withContexts(options), terminal.log);
  const names = await chosenClusters(backend, options.cluster);
  const stack = backend.kind === 'aws' ? await examineStack(backend.stack) : undefined;
  if (stack && !options.json) terminal.print([stack.name, ...stack.checks.flatMap(describe), ''].join('\n'));
  let examined = 0;
  const clusters = await pLimit(CLUSTERS_AT_ONCE).map(names, async (cluster) => {
    const checks = await backend
      .call(doctorAction, cluster, null)
      .catch((error: unknown) => [fail('reachability', `the function failed: ${messageOf(error)}`, INVOKE_FIX)]);
    if (!options.json) terminal.print([printable(cluster), ...checks.flatMap(describe), ''].join('\n'));
    terminal.progress(++examined < names.length ? `clusters examined: ${examined} of ${names.length}` : '');
    return { cluster, ok: checks.every(({ result }) => result !== 'fail'), checks };
  });
  const ailing = clusters.flatMap(({ cluster, ok }) => (ok ? [] : cluster));
  conclude(options, { ok: ailing.length === 0, stack, clusters }, [
    ailing.length === 0 ? `No failure in ${plural(names.length, 'cluster')}.` : `Failures in: ${ailing.join(', ')}.`,
  ]);
}

async function examineStack(stack: Stack): Promise<{ name: string; checks: Check[] }> {
  const { checkConcurrency } = await import('../../backend/concurrency.ts');
  return { name: stack.name, checks: [await checkConcurrency(stack)] };
}

function describe(check: Check): string[] {
  const { result, topic, message } = check;
  const line = `  ${styleText(COLOURS[result], result.padEnd(4))}  ${topic.padEnd(12)}  ${printable(message)}`;
  return check.result === 'ok' ? [line] : [line, `${' '.repeat(22)}fix: ${printable(check.fix)}`];
}
