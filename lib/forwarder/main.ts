// The entry of the forwarder's own bundle: only the commands that run inside a cluster.
import { forwardCommand } from '../cli/forward.ts';
import { runProgram } from '../cli/program.ts';

await runProgram([forwardCommand()]);
