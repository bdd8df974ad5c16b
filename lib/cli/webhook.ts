import type { Command } from 'commander';

export function webhookCommands(): Command[] {
  return [];
}
