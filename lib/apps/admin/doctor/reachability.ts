import { messageOf } from '../../../base/errors.ts';
import { CredentialsError, hasStatus, isCertificateError } from '../../../clients/kube/errors.ts';
import type { ClusterContext } from '../../../core/controller/cluster-context.ts';
import { RELAY_FIX } from '../../../core/controller/relay-health.ts';
import { type Check, fail, ok } from './check.ts';

const TIMEOUT_SECONDS = 10;

const FIXES = {
  aws: {
    login: 'run `ashore cluster add` again, to renew the access entries or credentials',
    certificate: "run `ashore cluster add` again, to register the API server's current CA",
    network:
      'let the functions reach the endpoint: a private one needs them in its VPC or behind a proxy, and a public one must allow their address. Or join it with --connect relay',
  },
  local: {
    login: 'log in again, so that `kubectl version` works with this context',
    certificate: "correct this context's certificate-authority or tls-server-name in the kubeconfig",
    network: "check this context's server address, and your VPN or proxy",
  },
} as const;

export async function checkReach({ member, runtime }: ClusterContext): Promise<Check> {
  const from = `${runtime.host === 'aws' ? 'the cleanup function' : 'this machine'}${member.pingRelay ? ', through its relay' : ''}`;
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    return ok('reachability', `Kubernetes ${await member.connect('cleanup').serverVersion(signal)} answers ${from}`);
  } catch (error) {
    const cause = signal.aborted ? `no answer in ${TIMEOUT_SECONDS} s` : messageOf(error);
    const isLogin = hasStatus(error, 401, 403) || error instanceof CredentialsError;
    const fix = FIXES[runtime.host][isLogin ? 'login' : isCertificateError(error) ? 'certificate' : 'network'];
    return fail('reachability', `from ${from}: ${cause}`, member.pingRelay ? RELAY_FIX : fix);
  }
}
