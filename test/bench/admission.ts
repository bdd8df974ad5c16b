import https from 'node:https';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { only } from '../rig/ashore.ts';
import { loopbackCertificate } from '../rig/certificate.ts';
import { writeKubeconfig } from '../rig/control-plane.ts';
import { freePort, startProcess } from '../rig/processes.ts';
import { atRate, median, percentile } from './measure.ts';
import { range } from './population.ts';

const [RULES, PER_SECOND, WARM_UP, REQUESTS] = [50, 200, 600, 4000];

/** All of them target pods, and every other one matches. */
const ruleAt = (at: number) => ({
  registration: {
    name: `rule-${at}`,
    'failure-policy': 'Ignore',
    targets: [{ 'api-groups': [''], 'api-versions': ['v1'], resources: ['pods'] }],
  },
  matchers: {
    'label-selectors': [`app.kubernetes.io/part-of=${at % 2 ? 'bank' : 'shop'}`],
    'field-selectors': ['spec.containers.0.name=app'],
  },
  payload: { additions: { labels: { [`example.com/rule-${at}`]: '{{ index . "metadata.namespace" }}' } } },
});

/** The image's bundle, called in turn for each rule with a real pod, over kept-alive TLS as the API server does. */
export async function admissionLatency(cluster, bundleDir: string, pod) {
  const data = { 'graffiti-config.yaml': JSON.stringify({ rules: range(0, RULES).map(ruleAt) }) };
  await cluster.configure(only({ labelRules: { admission: true } }));
  const rules = await cluster.apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'ashore-system', name: 'kube-graffiti-config' },
    data,
  });
  const [tls, port, metricsPort] = [await loopbackCertificate(), await freePort(), await freePort()];
  const flags = [
    '--cluster=rig',
    `--tls-dir=${dirname(tls.certFile)}`,
    `--kubeconfig=${writeKubeconfig([cluster])}`,
    '--address=127.0.0.1',
  ];
  const server = startProcess(process.execPath, [
    join(bundleDir, 'index.mjs'),
    'webhook',
    ...flags,
    `--port=${port}`,
    `--metrics-port=${metricsPort}`,
  ]);
  await server.until(async () => (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).ok);

  const { namespace, name } = pod.metadata;
  const [kind, resource] = [{ kind: 'Pod' }, { resource: 'pods' }].map((part) => ({
    group: '',
    version: 'v1',
    ...part,
  }));
  const request = { uid: 'u', kind, resource, operation: 'CREATE', namespace, name, object: pod };
  const body = Buffer.from(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }));
  const options = {
    method: 'POST',
    agent: new https.Agent({ ca: tls.cert, keepAlive: true }),
    headers: { 'content-type': 'application/json' },
  };

  const latencies = await atRate(PER_SECOND, WARM_UP + REQUESTS, async (at) => {
    const startedAt = performance.now();
    const url = `https://127.0.0.1:${port}/graffiti/rule-${at % RULES}`;
    const { response } = await json(
      await new Promise((resolve, reject) => https.request(url, options, resolve).on('error', reject).end(body)),
    );
    if (!response.patch !== (at % 2 === 1)) throw new Error(`rule ${at % RULES} answered ${JSON.stringify(response)}`);
    return performance.now() - startedAt;
  });
  await server.stop();
  await cluster.delete(rules);
  const measured = latencies.slice(WARM_UP);
  return { admissionP99Ms: percentile(measured, 0.99), admissionP50Ms: median(measured) };
}
