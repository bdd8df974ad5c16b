import type { Command } from 'commander';

export function operateCommands(): Command[] {
  return [];
}
