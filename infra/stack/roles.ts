import { ACCESS_ROLE_PREFIX, logicalId } from '../../lib/clients/fleet/names.ts';
import { REPLY_QUEUES } from '../../lib/clients/relay/protocol.ts';
import { isHistory } from '../../lib/clients/store/history.ts';
import { allow, attribute, FLEET_PATH, policy, type Resources, sub } from './cloudformation.ts';

import { arnOf, FUNCTION_QUEUES, type FunctionQueues, TIMER_FUNCTION, WORK_FUNCTIONS } from './queues.ts';

export const roleId = (functionName: string): string => `${logicalId(functionName)}Role`;

const parameter = (path: string): object =>
  sub(`arn:{AWS::Partition}:ssm:{AWS::Region}:{AWS::AccountId}:parameter${FLEET_PATH}/${path}`);

const queueNamed = (name: string): object =>
  sub(`arn:{AWS::Partition}:sqs:{AWS::Region}:{AWS::AccountId}:{AWS::StackName}-${name}`);

const bucketOf = (folder: string): string => (isHistory(folder) ? 'History' : 'Store');

const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** Lambda needs these to attach a function to a VPC. The function's own code is denied them. */
const NETWORK_POLICY = {
  Type: 'AWS::IAM::ManagedPolicy',
  Condition: 'InVpc',
  Properties: {
    PolicyDocument: policy([
      allow(NETWORK_ACTIONS, '*'),
      { ...allow(NETWORK_ACTIONS, '*', { Null: { 'lambda:SourceFunctionArn': 'false' } }), Effect: 'Deny' },
    ]),
  },
};

/** What Lambda itself does under the role, and a handler's shortening of a failed message's wait. */
function hosting({ name, queue }: FunctionQueues): object[] {
  const logGroup = `arn:{AWS::Partition}:logs:{AWS::Region}:{AWS::AccountId}:log-group:/aws/lambda/{AWS::StackName}-${name}:*`;
  return [
    allow(['logs:CreateLogStream', 'logs:PutLogEvents'], sub(logGroup)),
    allow(
      ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ChangeMessageVisibility'],
      arnOf(queue),
    ),
  ];
}

function work({ name, dead, staysOutside, iam = {} }: FunctionQueues): object[] {
  const { sendsTo = [], reads = [], writes = [], deletes = [], listsClusters, statements = [] } = iam;
  const targets = WORK_FUNCTIONS.filter(
    (each) => each.name === name || sendsTo.some((queue) => queue.name === each.name),
  );
  const listed = listsClusters ? ['pauses', 'clusters'] : ['pauses'];
  const objects = (folders: readonly string[]): object[] =>
    folders.map((folder) => sub(`{${bucketOf(folder)}.Arn}/${folder}/*`));
  const buckets = [...new Set(reads.map(bucketOf))].map((bucket) => attribute(bucket, 'Arn'));
  const inClusters = [
    allow('ssm:GetParameter', parameter(`credentials/${name}/*`)),
    // The session's name becomes the user's name in the cluster, so a function must not choose another's.
    allow('sts:AssumeRole', sub(`arn:{AWS::Partition}:iam::*:role/${ACCESS_ROLE_PREFIX}*`), {
      StringEquals: { 'sts:RoleSessionName': name },
    }),
    // A relay tells the functions apart by who sent a request. Each reads only its own answers.
    allow('sqs:SendMessage', queueNamed('relay-*')),
    allow(['sqs:CreateQueue', 'sqs:ReceiveMessage', 'sqs:DeleteMessage'], queueNamed(`${REPLY_QUEUES}${name}-*`)),
    // Keys that arrive during a pause are parked in the store.
    allow('s3:PutObject', objects(['held'])),
    // Instances share the latest writes to an object that is written again and again. A 403 for a missing key is tolerated.
    allow(['s3:GetObject', 's3:PutObject'], objects(['writes'])),
  ];
  return [
    allow('sqs:SendMessage', [...targets.map(({ queue }) => queue), TIMER_FUNCTION.queue, dead].map(arnOf)),
    allow('ssm:GetParameter', ['settings', 'clusters/*'].map(parameter)),
    allow('ssm:GetParametersByPath', listed.flatMap((path) => [path, `${path}/*`]).map(parameter)),
    ...(staysOutside ? [] : inClusters),
    // Without ListBucket, S3 answers 403 for a missing key.
    ...(reads.length > 0 ? [allow('s3:GetObject', objects(reads)), allow('s3:ListBucket', buckets)] : []),
    ...(writes.length > 0 ? [allow('s3:PutObject', objects(writes))] : []),
    ...(deletes.length > 0 ? [allow('s3:DeleteObject', objects(deletes))] : []),
    ...statements.map(({ actions, resource }) => allow(actions, resource === '*' ? resource : sub(resource))),
  ];
}

function role(queues: FunctionQueues): object {
  const own =
    queues === TIMER_FUNCTION
      ? [
          allow(
            'sqs:SendMessage',
            FUNCTION_QUEUES.map(({ queue }) => arnOf(queue)),
          ),
        ]
      : work(queues);
  return {
    Type: 'AWS::IAM::Role',
    Properties: {
      Description: `Ashore's ${queues.name} function`,
      AssumeRolePolicyDocument: policy([
        { Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' },
      ]),
      Policies: [
        { PolicyName: 'hosting', PolicyDocument: policy(hosting(queues)) },
        { PolicyName: 'work', PolicyDocument: policy(own) },
      ],
      ManagedPolicyArns:
        queues === TIMER_FUNCTION
          ? undefined
          : { 'Fn::If': ['InVpc', [{ Ref: 'NetworkPolicy' }], { Ref: 'AWS::NoValue' }] },
    },
  };
}

export const ROLES: Resources = {
  ...Object.fromEntries(FUNCTION_QUEUES.map((queues) => [roleId(queues.name), role(queues)])),
  NetworkPolicy: NETWORK_POLICY,
  // Attached to each cluster's sender, so that a queue added by an upgrade is open to them at once.
  SenderPolicy: {
    Type: 'AWS::IAM::ManagedPolicy',
    Properties: {
      Description: 'What a cluster may do in AWS: send keys to Ashore',
      PolicyDocument: policy([
        allow(
          'sqs:SendMessage',
          WORK_FUNCTIONS.filter(({ isClosedToClusters }) => !isClosedToClusters).map(({ queue }) => arnOf(queue)),
        ),
      ]),
    },
  },
};
