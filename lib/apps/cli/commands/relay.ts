import { Command, InvalidArgumentError } from 'commander';
import type { ServeOptions } from '../../relay/serve.ts';
import { examples, portArgument } from '../../terminal/arguments.ts';
import { exitIfInterruptedEarly } from '../early-exit.ts';
import { interrupted } from '../program.ts';

export function relayCommand(): Command {
  return new Command('relay')
    .description("make the functions' requests of a cluster that they cannot reach")
    .requiredOption('--cluster <name>', "this cluster's name in the fleet")
    .requiredOption('--queue-url-prefix <url>', "the start of the queues' URLs")
    .requiredOption('--key-file <file>', 'its private X25519 key, in PEM')
    .requiredOption('--function <name=id>', "a function and its role's unique id; repeatable", functionArgument)
    .option('--kubeconfig <file>', "default: KUBECONFIG, or else the pod's service account")
    .option('--context <name>', 'default: the current context')
    .option('--service-account-dir <dir>', "where the pod's token and ca.crt are mounted")
    .option('--port <port>', 'for /healthz, /readyz and /metrics', portArgument, 8080)
    .option('--address <ip>', 'to listen on (default: all)')
    .addHelpText(
      'after',
      examples('ashore relay --cluster east --queue-url-prefix URL --key-file key.pem --function cleanup=AROAEXAMPLE'),
    )
    .action(async (options: ServeOptions) => {
      exitIfInterruptedEarly();
      await (await import('../../relay/serve.ts')).serveRelay(options, interrupted);
    });
}

function functionArgument(text: string, earlier: ReadonlyMap<string, string> = new Map()): ReadonlyMap<string, string> {
  const [, name, id] = /^([a-z-]+)=(\w+)$/.exec(text.trim()) ?? [];
  if (!name || !id) throw new InvalidArgumentError('Expected NAME=ID, such as cleanup=AROAEXAMPLE.');
  return new Map(earlier).set(id, name);
}
