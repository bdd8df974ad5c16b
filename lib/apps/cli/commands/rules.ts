import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { Command } from 'commander';
import { messageOf } from '../../../base/errors.ts';
import { printable } from '../../../base/text.ts';
import type { TextFile } from '../../../features/label-rules/index.ts';
import { examples } from '../../terminal/arguments.ts';

export function rulesCommands(): Command[] {
  const rules = new Command('rules').description('work with label rules');
  rules
    .command('check')
    .description('validate a rule file offline, and show what each rule would do to some manifests')
    .argument('<file>', 'a kube-graffiti rule file, or the ConfigMap that holds it; - for standard input')
    .argument('[manifest...]', 'YAML or JSON files of Kubernetes objects; - for standard input')
    .option('--strict', 'fail on warnings too')
    .addHelpText(
      'after',
      examples(
        'ashore rules check graffiti-config.yaml',
        'kubectl get namespaces,deployments -A -o json | ashore rules check graffiti-config.yaml -',
      ),
    )
    .action(check);
  return [rules];
}

async function check(file: string, manifests: readonly string[], { strict }: { strict?: boolean }): Promise<void> {
  const { checkRules } = await import('../../../features/label-rules/index.ts');
  const { isValid, hasWarnings, lines } = checkRules(await load(file), await Promise.all(manifests.map(load)));
  console[isValid ? 'log' : 'error'](lines.map(printable).join('\n'));
  if (!isValid || (strict && hasWarnings)) process.exitCode = 1;
}

async function load(name: string): Promise<TextFile> {
  if (name === '-') return { name: 'standard input', text: await text(process.stdin) };
  try {
    return { name, text: await readFile(name, 'utf8') };
  } catch (error) {
    throw new Error(`cannot read ${name}: ${messageOf(error)}`, { cause: error });
  }
}
