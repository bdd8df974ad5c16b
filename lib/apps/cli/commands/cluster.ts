import { Command, Option } from 'commander';
import { durationArgument, examples } from '../../terminal/arguments.ts';

const commands = (): Promise<typeof import('../cluster/commands.ts')> => import('../cluster/commands.ts');

function subcommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .showHelpAfterError('(add --help for usage)')
    .option('--stage <name>', 'the deployed stage', 'dev')
    .option('--region <name>', "its region (default: your AWS configuration's)");
}

function withClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'default: KUBECONFIG, or else ~/.kube/config')
    .option('--context <name>', "default: the cluster's name; for EKS, your AWS credentials and no kubeconfig")
    .option('--aws-profile <name>', "credentials for an EKS cluster's account, if that is not the stack's");
}

export function clusterCommands(): Command[] {
  const cluster = new Command('cluster').description('join clusters to a deployed fleet, list them and remove them');

  withClusterOptions(subcommand(cluster, 'add [name]', 'join a cluster, or bring one up to date; safe to run again'))
    .option('--file <file>', 'a whole fleet, in place of a name')
    .option('--eks <cluster>', 'the name of an EKS cluster, or its ARN if it is in another region or account')
    .option('--image <reference>', "the forwarder's image")
    .option('--values <file>', "the chart's values, with the cluster's settings (default: those of the last install)")
    .option('--print-values', "print the chart's values for GitOps, and do not install it")
    .option('--sender <kind>', 'how the pods get AWS credentials: irsa (default on EKS), pod-identity, oidc or keys')
    .option('--connect <kind>', 'how the functions reach the API server: direct (default) or relay')
    .option('--access-role <arn>', 'a role for the functions to assume before they sign an EKS token')
    .option('--client-certificates <dir>', 'FUNCTION.crt and FUNCTION.key, in place of service-account tokens')
    .option('--server <url>', 'the API server as the functions reach it, if not as you do')
    .option('--proxy <url>', 'an HTTP proxy through which the functions reach it')
    .option('--allow-custom-policies', "let this cluster's own Rego run in the functions")
    .option('--no-wait', 'do not wait for a heartbeat')
    .addOption(
      new Option('--timeout <duration>', "for that wait, and for Pod Identity's credentials")
        .argParser(durationArgument)
        .default(360_000, '6m'),
    )
    .addHelpText(
      'after',
      examples(
        'ashore cluster add east --stage prod --eks east --image registry.example.com/ashore:0.1.0',
        'ashore cluster add lab --stage prod --context lab-admin --values lab.yaml',
        'ashore cluster add gke --stage prod --connect relay --sender oidc',
        'ashore cluster add --stage prod --file clusters.yaml',
      ),
    )
    .action(async (name, flags) => (await commands()).add(name, flags));

  subcommand(cluster, 'list', 'list the clusters of the fleet')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('ashore cluster list --stage prod'))
    .action(async (flags) => (await commands()).list(flags));

  withClusterOptions(subcommand(cluster, 'remove <name>', "revoke a cluster's access, and take Ashore out of it"))
    .option('--delete-reports', 'also delete the scans and audit reports that Ashore wrote')
    .option('--delete-exceptions', 'also delete the Kyverno exceptions that it wrote, which can block pods')
    .addOption(
      new Option('--abandon', "touch nothing outside the stack's account, as when the cluster's is closed").conflicts([
        'context',
        'deleteReports',
        'deleteExceptions',
      ]),
    )
    .addHelpText('after', examples('ashore cluster remove east --stage prod --delete-reports'))
    .action(async (name, flags) => (await commands()).remove(name, flags));

  subcommand(cluster, 'settings [file]', 'print the settings that span clusters, or replace them with a file')
    .addHelpText('after', examples('ashore cluster settings fleet.yaml --stage prod'))
    .action(async (file, flags) => (await commands()).settings(file, flags));

  return [cluster];
}
