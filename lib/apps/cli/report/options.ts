import { type Command, InvalidArgumentError } from 'commander';
import { SEVERITIES, type Severity } from '../../../core/findings/findings.ts';
import { type BackendOptions, withBackendOptions } from '../../backend/options.ts';
import { databaseAgeOption } from '../operate/database-age.ts';

const TABLE_FORMATS = ['table', 'json', 'csv', 'html'] as const;
export const FORMATS = [...TABLE_FORMATS, 'sarif', 'asff'] as const;
export type Format = (typeof FORMATS)[number];

/** What `--fail-on` fails on. */
export interface Gate {
  readonly severity?: Severity | undefined;
  readonly exploited?: boolean | undefined;
}

/** What a command looks at. */
export interface ScopeOptions extends BackendOptions {
  readonly cluster?: readonly string[];
  readonly namespace?: readonly string[];
  readonly excludeNamespace?: readonly string[];
  readonly owner?: readonly string[];
  readonly fixable?: boolean;
  /** Milliseconds. */
  readonly maxDatabaseAge?: number;
}

export interface ViewOptions extends ScopeOptions {
  readonly severity?: Severity;
  readonly format?: Format;
  readonly output?: string;
  readonly open?: boolean;
  readonly limit: number;
  readonly failOn?: Gate;
  readonly live?: boolean;
  readonly omitWaived?: boolean;
  readonly awsAccount?: string;
}

export const EXIT_CODES = `
Exit codes:
  1  an error, or no cluster could be read
  2  --fail-on: something at that severity or above, or known to be exploited, was found and is not waived
  3  --fail-on: nothing was found, but something could not be judged, or finding nothing proves nothing`;

const OWNER = ['--owner <name>', "only what this owner has, by the fleet's ownerLabels; repeatable"] as const;
const LIVE = ['--live', 'read every cluster now, and not the index'] as const;

/** The flags that `find` and `report` share. */
export function withViewOptions(command: Command): Command {
  return withExportOptions(withCommonOptions(command, FORMATS))
    .option(
      '--fail-on <level>',
      'a severity, exploited, or both: fail if anything is such, or if coverage is incomplete',
      gateArgument,
    )
    .option(...OWNER, listArgument)
    .option(...LIVE)
    .option('--fixable', 'leave out advisories that have no fix, also for --fail-on')
    .addOption(databaseAgeOption());
}

export function withChangeOptions(command: Command): Command {
  return withCommonOptions(command, TABLE_FORMATS)
    .option(...OWNER, listArgument)
    .option('--fixable', 'leave out advisories that have no fix');
}

/** A query has its own filters. */
export function withQueryOptions(command: Command): Command {
  return withExportOptions(withOutputOptions(command, FORMATS));
}

function withExportOptions(command: Command): Command {
  return command
    .option('--omit-waived', 'in SARIF and ASFF, leave out waived findings; GitHub does not read suppressions')
    .option('--aws-account <id>', "for ASFF (default: the stage's, or else AWS_ACCOUNT_ID)", accountArgument);
}

/** For a command that reads no scan. */
export function withAuditViewOptions(command: Command): Command {
  return withCommonOptions(command, TABLE_FORMATS)
    .option(...LIVE)
    .option(
      '--fail-on <level>',
      'fail if anything is this severe, or if coverage is incomplete',
      (value, earlier?: Gate): Gate => ({ severity: severityArgument(value, earlier?.severity) }),
    );
}

function withCommonOptions(command: Command, formats: readonly Format[]): Command {
  return withOutputOptions(command, formats)
    .option('-n, --namespace <name>', 'only this namespace, where * stands for anything; repeatable', namespaceArgument)
    .option('--exclude-namespace <name>', 'not this namespace; repeatable', namespaceArgument)
    .option('--severity <level>', 'only this and above: critical, high, medium, low or unknown', severityArgument);
}

function withOutputOptions(command: Command, formats: readonly Format[]): Command {
  return withBackendOptions(command)
    .option('--cluster <name>', 'only this cluster; repeatable', listArgument)
    .option('--format <name>', `${formats.join(', ')} (default: by the ending of --output, or table)`, (value) =>
      formatArgument(value, formats),
    )
    .option('-o, --output <file>', 'write to this file')
    .option('--open', 'write the page, to a temporary file unless --output names one, and open it in a browser')
    .option('--limit <rows>', 'the most rows of a table in the table format; 0 for all', limitArgument, 20);
}

/** Repeated, or separated by commas. An empty value is an unset variable in a script, and must not mean "all". */
export function listArgument(value: string, earlier: readonly string[] = []): string[] {
  const names = value.split(',').flatMap((name) => name.trim() || []);
  if (names.length === 0) throw new InvalidArgumentError('Expected a name.');
  return [...earlier, ...names];
}

function namespaceArgument(value: string, earlier?: readonly string[]): string[] {
  const names = listArgument(value.toLowerCase(), earlier);
  if (names.some((name) => !/^[a-z0-9*-]{1,63}$/.test(name)))
    throw new InvalidArgumentError("Expected a namespace's name, in which * stands for anything.");
  return names;
}

/** Trivy's users write HIGH,CRITICAL. That means the lowest of them, and above. */
function severityArgument(value: string, earlier?: Severity): Severity {
  const named = listArgument(value.toUpperCase(), earlier && [earlier]);
  const lowest = SEVERITIES.find((level) => named.includes(level));
  if (!lowest || named.some((name) => !SEVERITIES.includes(name as Severity)))
    throw new InvalidArgumentError('Expected critical, high, medium, low or unknown.');
  return lowest;
}

function gateArgument(value: string, earlier: Gate = {}): Gate {
  const words = listArgument(value.toUpperCase());
  const levels = words.filter((word) => word !== 'EXPLOITED');
  if (levels.some((level) => !SEVERITIES.includes(level as Severity)))
    throw new InvalidArgumentError('Expected critical, high, medium, low or unknown, or exploited.');
  return {
    severity: levels.length > 0 ? severityArgument(levels.join(), earlier.severity) : earlier.severity,
    exploited: earlier.exploited || levels.length < words.length,
  };
}

function accountArgument(value: string): string {
  const account = value.trim().replaceAll('-', '');
  if (!/^\d{12}$/.test(account)) throw new InvalidArgumentError('Expected the 12 digits of an AWS account.');
  return account;
}

function formatArgument(value: string, formats: readonly Format[]): Format {
  const format = formats.find((name) => name === value.toLowerCase());
  if (!format) throw new InvalidArgumentError(`Expected ${formats.join(', ')}.`);
  return format;
}

function limitArgument(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('Expected a number of rows.');
  return Number(value);
}
