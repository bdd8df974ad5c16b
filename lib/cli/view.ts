import type { Command } from 'commander';

export function viewCommands(): Command[] {
  return [];
}
