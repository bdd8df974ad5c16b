#!/usr/bin/env node
import { crdsCommand } from './crds.ts';
import { forwardCommand } from './forward.ts';
import { runProgram } from './program.ts';
import { runCommand } from './run.ts';

// `npm run` moves to the project's root, but the user's paths are relative to where they typed it.
if (process.env.npm_lifecycle_event === 'ashore' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

// Each command imports what it needs when it runs, so that the others start quickly.
await runProgram([runCommand(), crdsCommand(), forwardCommand()]);
