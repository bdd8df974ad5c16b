// The entry of the forwarder's own bundle: only the commands that run inside a cluster.

import { exitIfInterruptedEarly } from './early-exit.ts';

// The rest is imported afterwards, because a signal that comes before this line is lost.
exitIfInterruptedEarly();
const [{ runProgram }, { forwardCommand }, { webhookCommands }, { exporterCommands }, { relayCommand }] =
  await Promise.all([
    import('./program.ts'),
    import('./commands/forward.ts'),
    import('./commands/webhook.ts'),
    import('./commands/exporter.ts'),
    import('./commands/relay.ts'),
  ]);

await runProgram([forwardCommand(), ...webhookCommands(), ...exporterCommands(), relayCommand()]);
