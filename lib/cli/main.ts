#!/usr/bin/env node
import { cleanupCommand } from './cleanup.ts';
import { clusterCommands } from './cluster.ts';
import { crdsCommand } from './crds.ts';
import { exporterCommands } from './exporter.ts';
import { forwardCommand } from './forward.ts';
import { operateCommands } from './operate.ts';
import { runProgram } from './program.ts';
import { rulesCommands } from './rules.ts';
import { runCommand } from './run.ts';
import { viewCommands } from './view.ts';
import { webhookCommands } from './webhook.ts';

// `npm run` moves to the project's root, but the user's paths are relative to where they typed it.
if (process.env.npm_lifecycle_event === 'ashore' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

// Each command imports what it needs when it runs, so that the others start quickly.
await runProgram([
  runCommand(),
  crdsCommand(),
  ...viewCommands(),
  ...operateCommands(),
  cleanupCommand(),
  ...clusterCommands(),
  ...rulesCommands(),
  forwardCommand(),
  ...webhookCommands(),
  ...exporterCommands(),
]);
