import type { Command } from 'commander';

export function rulesCommands(): Command[] {
  return [];
}
