// The Serverless service in a folder of its own, deployed to moto as the stage `test`.

import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ListRolesCommand, ListUsersCommand } from '@aws-sdk/client-iam';
import { ROOT } from '../../infra/bundle.ts';
import { openStage } from '../../lib/apps/cli/cluster/stage.ts';
import { output, tempDir } from '../rig/processes.ts';
import { builtArtifacts } from './built.ts';

export async function buildService() {
  const service = tempDir();
  cpSync(join(ROOT, 'serverless.yml'), join(service, 'serverless.yml'));
  symlinkSync(join(ROOT, 'infra'), join(service, 'infra'));
  cpSync(await builtArtifacts(), join(service, 'dist'), { recursive: true });
  return service;
}

export const osls = (service: string, command: string) =>
  output('osls', [command, '--stage=test'], {
    cwd: service,
    env: { ...process.env, HOME: service, SLS_TELEMETRY_DISABLED: '1' },
  });

export async function deployTo(moto, service: string) {
  process.env.AWS_ENDPOINT_URL = moto.endpoint;
  await osls(service, 'deploy').catch((cause) => Promise.reject(new Error(moto.output().slice(-2000), { cause })));
  return openStage({ stage: 'test' });
}

/** A cluster's roles and users. */
export async function sendersOf({ iam }, cluster: string) {
  const [{ Roles }, { Users }] = [await iam.send(new ListRolesCommand()), await iam.send(new ListUsersCommand())];
  return [...Roles, ...Users].filter(({ RoleName, UserName }) =>
    (RoleName ?? UserName).startsWith(`ashore-test-${cluster}-`),
  );
}

export const trustOf = (role) => JSON.parse(decodeURIComponent(role.AssumeRolePolicyDocument)).Statement[0];
