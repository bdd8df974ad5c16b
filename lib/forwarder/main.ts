// The entry of the forwarder's own bundle: only the commands that run inside a cluster.

import { exporterCommands } from '../cli/exporter.ts';
import { forwardCommand } from '../cli/forward.ts';
import { runProgram } from '../cli/program.ts';
import { webhookCommands } from '../cli/webhook.ts';

await runProgram([forwardCommand(), ...webhookCommands(), ...exporterCommands()]);
