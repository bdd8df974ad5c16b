import { Command } from 'commander';
import { examples } from '../../terminal/arguments.ts';

export function crdsCommand(): Command {
  return new Command('crds')
    .description("print Ashore's CustomResourceDefinitions")
    .option('--config <file>', 'settings, for the CRDs that depend on them (default: every kind of report is on)')
    .addHelpText('after', examples('ashore crds | kubectl apply --server-side -f -'))
    .action(async ({ config }: { config?: string }) => {
      const { printCrds } = await import('../print-crds.ts');
      await printCrds(config);
    });
}
