import type { Command } from 'commander';

export function exporterCommands(): Command[] {
  return [];
}
