import { expect, it } from 'vitest';
import { whyRefused } from '../../../lib/apps/relay/guard.ts';

it.each([
  '/version',
  '/api',
  '/apis/apps/v1',
  '/api/v1/namespaces/shop',
  '/api/v1/namespaces/watch/pods?labelSelector=a%3Db&limit=500',
  '/api/v1/namespaces/shop/pods/exec',
  '/apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Anode',
  '/apis/example.com/v1/namespaces/shop/scans/one/status?fieldManager=ashore',
])('carries %s', (target) => expect(whyRefused(target)).toBeUndefined());

it.each([
  ['/api/v1/pods?watch=true', 'watch'],
  ['/api/v1/pods?limit=1&%77atch=1', 'watch'],
  ['/api/v1/watch/pods', 'watch'],
  ['/api/v1/%77atch/pods', 'watch'],
  ['/apis/apps/v1/watch/namespaces/shop/deployments', 'watch'],
  ...['exec', 'attach', 'portforward', 'proxy', 'proxy/status', '%65xec', 'log'].map((below) => [
    `/api/v1/namespaces/shop/pods/web/${below}`,
    'subresource',
  ]),
  ['/api/v1/nodes/one/proxy/pods', 'subresource'],
  ['/api/v1/namespaces/shop/serviceaccounts/default/token', 'subresource'],
  ['/api/v1/namespaces/shop/pods/web%2Fexec', 'plain path'],
  ['/api/v1/namespaces/shop/pods/web/status/../exec', 'plain path'],
  ['//other.example/api', 'plain path'],
  ['https://other.example/api', 'plain path'],
  ['@other.example/api', 'plain path'],
  ['/logs/', 'only /api'],
])('refuses %s', (target, why) => expect(whyRefused(target)).toContain(why));
