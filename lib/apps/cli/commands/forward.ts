import { Command, InvalidArgumentError, Option } from 'commander';
import type { ForwardOptions } from '../../forwarder/serve.ts';
import { durationArgument, examples, portArgument } from '../../terminal/arguments.ts';
import { exitIfInterruptedEarly } from '../early-exit.ts';
import { interrupted } from '../program.ts';

export function forwardCommand(): Command {
  const required = (flags: string, description: string, variable: string): Option =>
    new Option(flags, description).env(variable).makeOptionMandatory();
  return new Command('forward')
    .description("watch one cluster and send its changes to the functions' queues")
    .addOption(required('--cluster <name>', "this cluster's name in the fleet", 'ASHORE_CLUSTER'))
    .addOption(required('--queue-url-prefix <url>', "the start of the queues' URLs", 'ASHORE_QUEUE_URL_PREFIX'))
    .option('--kubeconfig <file>', "default: KUBECONFIG, or else the pod's service account")
    .option('--context <name>', 'default: the current context')
    .option('--service-account-dir <dir>', "where the pod's token and ca.crt are mounted")
    .option('--config <file>', 'settings to use in place of the ConfigMap')
    .option('--port <port>', 'for /healthz, /readyz and /metrics', portArgument, 8080)
    .option('--address <ip>', 'to listen on (default: all)')
    .option('--resync <duration>', 'how often everything is listed and announced again (default: 1h)', durationArgument)
    .addOption(
      new Option('--memory-limit <MiB>', 'track only as many objects as fit in this, and say so past it')
        .env('ASHORE_MEMORY_LIMIT_MIB')
        .argParser(mebibytes),
    )
    .addHelpText(
      'after',
      examples(
        'ashore forward --cluster east --queue-url-prefix https://sqs.eu-west-1.amazonaws.com/111122223333/ashore-prod-',
      ),
    )
    .action(async (options: ForwardOptions) => {
      exitIfInterruptedEarly();
      const { serveForwarder } = await import('../../forwarder/serve.ts');
      await serveForwarder(options, interrupted);
    });
}

function mebibytes(text: string): number {
  if (!/^[1-9]\d*$/.test(text.trim())) throw new InvalidArgumentError('Expected a whole number of MiB, such as 128.');
  return Number(text);
}
