#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { cleanupCommand } from './commands/cleanup.ts';
import { clusterCommands } from './commands/cluster.ts';
import { complianceCommand } from './commands/compliance.ts';
import { crdsCommand } from './commands/crds.ts';
import { exporterCommands } from './commands/exporter.ts';
import { forwardCommand } from './commands/forward.ts';
import { historyCommands } from './commands/history.ts';
import { migrateCommand } from './commands/migrate.ts';
import { operateCommands } from './commands/operate.ts';
import { relayCommand } from './commands/relay.ts';
import { viewCommands } from './commands/report.ts';
import { rulesCommands } from './commands/rules.ts';
import { runCommand } from './commands/run.ts';
import { waiversCommand } from './commands/waivers.ts';
import { webhookCommands } from './commands/webhook.ts';
import { runProgram } from './program.ts';

// `npm run` moves to the project's root, but the user's paths are relative to where they typed it.
if (process.env.npm_lifecycle_event === 'ashore' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

// The commands' code is compiled once for each user, which saves a tenth of a second at every later start.
enableCompileCache();

// Each command imports what it needs when it runs, so that the others start quickly.
await runProgram([
  runCommand(),
  crdsCommand(),
  ...viewCommands(),
  complianceCommand(),
  waiversCommand(),
  ...historyCommands(),
  ...operateCommands(),
  cleanupCommand(),
  ...clusterCommands(),
  migrateCommand(),
  ...rulesCommands(),
  forwardCommand(),
  relayCommand(),
  ...webhookCommands(),
  ...exporterCommands(),
]);
