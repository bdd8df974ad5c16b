import { Command, InvalidArgumentError } from 'commander';
import { withBackendOptions } from '../../backend/options.ts';
import { examples } from '../../terminal/arguments.ts';
import { EXIT_CODES, listArgument, withViewOptions } from '../report/options.ts';
import { SECTIONS, type Section } from '../report/sections.ts';

const actions = () => import('../report/actions.ts');

export function viewCommands(): Command[] {
  return [findCommand(), reportCommand(), sbomCommand()];
}

function findCommand(): Command {
  return withViewOptions(new Command('find'))
    .description('show where a vulnerability, a package, an image or a failed check is in the fleet')
    .argument('<what>', "an advisory's or a check's id, or a package's or an image's name; * stands for anything")
    .argument('[version]', "the package's version or the image's tag, or the start of it")
    .option(
      '--secrets',
      'search only for secrets that this rule finds, and count an image that was not searched as a gap',
    )
    .addHelpText('after', EXIT_CODES)
    .addHelpText(
      'after',
      examples(
        'ashore find CVE-2019-14697 --stage prod',
        'ashore find log4j-core 2.14 --context east --context west',
        "ashore find 'libssl*' --output libssl.csv",
        'ashore find nginx:1.27',
        'ashore find KSV017 --namespace shop --fail-on high',
      ),
    )
    .action(async (what, version, options) => (await actions()).findInFleet(what, version, options));
}

function reportCommand(): Command {
  return withViewOptions(new Command('report'))
    .description('rank what to fix first, across the fleet')
    .option(
      '--section <name>',
      `${SECTIONS.join(', ')}; repeatable (default: all, and images for CSV)`,
      sectionArgument,
    )
    .option('--all-objects', 'in CSV and JSON, list every object that fails a check')
    .addHelpText('after', EXIT_CODES)
    .addHelpText(
      'after',
      examples(
        'ashore report --stage prod --open',
        'ashore report --stage prod --output fleet.html',
        'ashore report --section images --namespace shop --fail-on critical',
        'ashore report --owner payments --fixable --fail-on exploited --output payments.sarif',
      ),
    )
    .action(async (options) => (await actions()).reportOnFleet(options));
}

function sbomCommand(): Command {
  return withBackendOptions(new Command('sbom'))
    .description("print an image's stored CycloneDX SBOM")
    .argument('<image@digest>', 'the first 12 digits of the digest are enough')
    .option('--platform <os/arch>', 'needed when the image runs on several')
    .option('-o, --output <file>', 'write to this file')
    .addHelpText('after', examples('ashore sbom registry.example/shop/api@sha256:3f1b2c4d5e6f --stage prod'))
    .action(async (reference, options) => (await actions()).printSbom(reference, options));
}

function sectionArgument(value: string, earlier: readonly Section[] = []): Section[] {
  const named = listArgument(value.toLowerCase(), earlier);
  if (named.some((name) => !SECTIONS.includes(name as Section)))
    throw new InvalidArgumentError(`Expected ${SECTIONS.join(', ')}.`);
  return SECTIONS.filter((section) => named.includes(section));
}
