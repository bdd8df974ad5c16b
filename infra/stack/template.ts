import { roleOutput } from '../../lib/clients/fleet/names.ts';
import { ALARMS } from './alarms.ts';
import { attribute, FLEET_PATH, sub, variable } from './cloudformation.ts';
import { DASHBOARD } from './dashboard.ts';
import { FUNCTION_QUEUES, QUEUES, WORK_FUNCTIONS } from './queues.ts';
import { ROLES, roleId } from './roles.ts';
import { STORE } from './store.ts';

const text = (source: string): object => ({ Type: 'String', Default: variable(source) });
const isSet = (Ref: string): object => ({ 'Fn::Not': [{ 'Fn::Equals': [{ Ref }, ''] }] });

const QUEUE_URL_PREFIX = sub('https://sqs.{AWS::Region}.{AWS::URLSuffix}/{AWS::AccountId}/{AWS::StackName}-');

const OUTPUTS = {
  StoreBucket: { Ref: 'Store' },
  HistoryBucket: { Ref: 'History' },
  FleetPath: FLEET_PATH,
  QueueUrlPrefix: QUEUE_URL_PREFIX,
  QueueArnPrefix: sub('arn:{AWS::Partition}:sqs:{AWS::Region}:{AWS::AccountId}:{AWS::StackName}-'),
  SenderPolicyArn: { Ref: 'SenderPolicy' },
  AlarmTopicArn: { Ref: 'AlarmTopic' },
  ...Object.fromEntries(WORK_FUNCTIONS.map(({ name }) => [roleOutput(name), attribute(roleId(name), 'Arn')])),
};

/**
 * What serverless.yml reads from dist/stack.json. Queues, roles and alarms are derived from the features' descriptors.
 */
export const STACK = {
  environment: {
    ASHORE_SERVICE: { Ref: 'AWS::StackName' },
    ASHORE_QUEUE_URL_PREFIX: QUEUE_URL_PREFIX,
    ASHORE_BUCKET: OUTPUTS.StoreBucket,
    ASHORE_HISTORY_BUCKET: OUTPUTS.HistoryBucket,
    ASHORE_FLEET_PATH: FLEET_PATH,
    ASHORE_FUNCTION_ROLE_IDS: {
      'Fn::Join': [',', FUNCTION_QUEUES.map(({ name }) => attribute(roleId(name), 'RoleId'))],
    },
  },
  resources: {
    Parameters: { FirstSubnet: text("self:provider.vpc.subnetIds.0, ''"), AlarmAddress: text('param:alarmEmail') },
    Conditions: { InVpc: isSet('FirstSubnet'), HasAlarmEmail: isSet('AlarmAddress') },
    Resources: { ...STORE, ...QUEUES, ...ROLES, ...ALARMS, ...DASHBOARD },
    Outputs: Object.fromEntries(Object.entries(OUTPUTS).map(([key, Value]) => [key, { Value }])),
  },
} as const;
