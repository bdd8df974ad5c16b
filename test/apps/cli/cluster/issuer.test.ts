import { expect, it } from 'vitest';
import { whyPrivate } from '../../../../lib/apps/cli/cluster/issuer.ts';

it.each([
  ['https://container.googleapis.com/v1/projects/p/locations/l/clusters/c', undefined],
  ['https://westeurope.oic.prod-aks.azure.com/tenant/id/', undefined],
  ['https://kubernetes.default.svc', 'is not on the internet'],
  ['https://Kubernetes.default.svc.cluster.local', 'is not on the internet'],
  ['https://10.0.0.1:6443', 'is not on the internet'],
  ['https://169.254.169.254', 'is not on the internet'],
  ['https://api', 'is not on the internet'],
  ['http://issuer.example.com', 'is no https URL'],
  ['kubernetes/serviceaccount', 'is no https URL'],
])('judges the issuer %s by its address', (url, why) => expect(whyPrivate(url)).toBe(why));
