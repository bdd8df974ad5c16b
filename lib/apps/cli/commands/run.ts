import { Command, Option } from 'commander';
import { LEVELS } from '../../../clients/telemetry/log.ts';
import { withLocalOptions } from '../../backend/options.ts';
import { examples, portArgument } from '../../terminal/arguments.ts';
import type { RunOptions } from '../operate/run.ts';
import { interrupted } from '../program.ts';

export function runCommand(): Command {
  return withLocalOptions(new Command('run'))
    .description('run the forwarder and every function in this process, with no AWS')
    .option('--once', 'reconcile what exists, run one cleanup, and exit')
    .option('--dry-run', 'log what would change, and write nothing')
    .option('--relay', "send the functions' requests through a relay, as for a cluster with no inbound route")
    .option('--hub <name>', 'the context whose Watchers apply to all others (default: each its own)')
    .option('--listener-address <url>', "where Watchers' events go")
    .option('--webhook-port <port>', 'serve webhooks on loopback from this port up, one for each cluster', portArgument)
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(LEVELS).default('info'))
    .addOption(new Option('--log-format <format>', 'how it is logged').choices(['text', 'json']).default('text'))
    .addHelpText(
      'after',
      examples(
        'ashore run --once --dry-run',
        'ashore run --context east --context west --config config.yaml',
        'ashore run --context hub --context east --hub hub --webhook-port 8443 --listener-address http://127.0.0.1:8082',
      ),
    )
    .action(async (options: RunOptions) => {
      const stopped = interrupted();
      const { runLocally } = await import('../operate/run.ts');
      process.exitCode = await runLocally(options, stopped);
    });
}
