import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ROOT } from '../../infra/bundle.ts';
import { STACK } from '../../infra/stack/template.ts';
import { logicalId } from '../../lib/clients/fleet/names.ts';

const tag = (name: string) => ({ tag: `!${name}`, resolve: (text: string) => ({ [name]: text }) });

export const SERVICE = parse(readFileSync(join(ROOT, 'serverless.yml'), 'utf8'), {
  merge: true,
  customTags: [tag('Ref'), tag('GetAtt'), tag('Sub')],
});
export const RESOURCES = STACK.resources.Resources;
export const ACCOUNT = '111122223333';
export const FLEET_PATH = '/ashore/test';

const PSEUDO = {
  'AWS::StackName': 'ashore-test',
  'AWS::Partition': 'aws',
  'AWS::Region': 'us-east-1',
  'AWS::AccountId': ACCOUNT,
  'AWS::URLSuffix': 'amazonaws.com',
  'sls:stage': 'test',
  Store: 'store',
  'Store.Arn': 'arn:aws:s3:::store',
  History: 'history',
  'History.Arn': 'arn:aws:s3:::history',
};

export const sample = (name: string) => JSON.parse(readFileSync(join(ROOT, 'events', `${name}.json`), 'utf8'));

export const roleIdOf = (name: string) => `AROA${logicalId(name).toUpperCase()}`;

/** What CloudFormation would make of a value, for the stage `test`. */
export function resolve(value) {
  if (typeof value === 'string') return value.replace(/\$\{(.+?)\}/g, (_, name) => PSEUDO[name]);
  if (Array.isArray(value)) return value.map(resolve);
  if (typeof value !== 'object') return value;
  if (value.Ref) return PSEUDO[value.Ref];
  if (value['Fn::Sub']) return resolve(value['Fn::Sub']);
  if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
  if (!value['Fn::GetAtt']) return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, resolve(each)]));
  const [id, attribute] = value['Fn::GetAtt'];
  if (attribute === 'RoleId') return roleIdOf(id.replace(/Role$/, ''));
  return (
    PSEUDO[`${id}.${attribute}`] ?? `arn:aws:sqs:us-east-1:${ACCOUNT}:${resolve(RESOURCES[id].Properties.QueueName)}`
  );
}

export interface Permission {
  readonly action: string;
  readonly resource: string;
  readonly session?: string;
}

export function permissionsIn({ Statement }): Permission[] {
  return resolve(Statement).flatMap(({ Action, Resource, Condition }) =>
    [Action]
      .flat()
      .flatMap((action) =>
        [Resource]
          .flat()
          .map((resource) => ({ action, resource, session: Condition?.StringEquals['sts:RoleSessionName'] })),
      ),
  );
}

/** The role that serverless.yml gives a function. */
export const roleOf = (name: string) => RESOURCES[/\w+/.exec(SERVICE.functions[name].role.Sub)[0]].Properties;

/** What the function's own code may do. */
export function permissionsOf(functionName: string) {
  const { Policies } = roleOf(functionName);
  return permissionsIn(Policies.find(({ PolicyName }) => PolicyName === 'work').PolicyDocument);
}

export const SENDER_PERMISSIONS = permissionsIn(RESOURCES.SenderPolicy.Properties.PolicyDocument);

export function permits(granted: Permission, call: Permission) {
  const pattern = new RegExp(`^${granted.resource.split('*').map(RegExp.escape).join('.*')}$`);
  return (
    granted.action === call.action && pattern.test(call.resource) && (granted.session ?? call.session) === call.session
  );
}
