import { expect, it } from 'vitest';
import { assessManifests } from '../../../lib/clients/trivy/config.ts';
import { Trivy } from '../../../lib/clients/trivy/trivy.ts';
import { parsePolicies, policyData } from '../../../lib/core/reports/audits/policies.ts';
import { pod } from '../../rig/objects.ts';
import { tempDir } from '../../rig/processes.ts';
import { policy, service } from './fixtures.ts';

const assess = (data, manifests, timeoutMs = 120_000) =>
  assessManifests(new Trivy(process.env, tempDir()), {
    manifests,
    custom: parsePolicies(policyData(data)),
    timeoutMs,
    signal: new AbortController().signal,
  });

it('runs policies of every layout side by side, each on its own kinds', async () => {
  const data = {
    ...policy('first', 'Service'),
    ...policy('second', 'services, Pod'),
    ...policy('elsewhere', 'Ingress'),
    'policy.tutorial.kinds': 'Service',
    'policy.tutorial.rego': `package trivyoperator.policy.k8s.custom
import data.lib.result
deny[res] { res := result.new("made by result.new", input) }`,
    'policy.modern.kinds': '*',
    'policy.modern.rego': `\uFEFF# METADATA
# title: Annotated
# description: |
#   Says "why".
# custom:
#   id: ID-7
#   severity: CRITICAL
#   recommended_action: Mend it.
package builtin.kubernetes.KSV014
import rego.v1
# A comment may name http.send.
deny contains "a string may name opa.runtime()" if input.kind == "Service"`.replaceAll('\n', '\r\n'),
    'conftest.imageRef': 'not a policy',
    'conftest.library.kubernetes.rego': 'package lib.kubernetes\nname = "from the library"\ncontainers = []',
    'conftest.library.helpers.rego': 'package main\nshout(text) = upper(text)',
    'conftest.policy.old.kinds': 'Service',
    'conftest.policy.old.rego': `package main
import data.lib.kubernetes
warn[kubernetes.name] { true }
violation_loud[{"msg": shout("no")}] { true }`,
  };
  const excuse = { annotations: { note: 'x\n# trivy:ignore:* \n #trivy:ignore:KSV-0014 ' } };
  const large = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'large' },
    data: { text: 'word '.repeat(200_000) },
  };

  const [ofService, ofPod, ofLarge] = await assess(data, [service('shop', 'front'), pod('shop', 'p', excuse), large]);

  expect(ofService.findings.map(({ id, severity, message }) => `${id} ${severity} ${message}`).sort()).toEqual([
    'ID-7 CRITICAL a string may name opa.runtime()',
    'first MEDIUM front breaks first',
    'old HIGH NO',
    'old LOW from the library',
    'second MEDIUM front breaks second',
    'tutorial HIGH made by result.new',
  ]);
  expect(ofService.findings).toContainEqual(
    expect.objectContaining({ title: 'Annotated', description: 'Says "why".\n', remediation: 'Mend it.' }),
  );
  // Neither the library, nor the package named like a built-in check, nor the annotation has silenced KSV-0014.
  expect(
    ofPod.findings
      .map(({ id }) => id)
      .filter((id) => !id.startsWith('KSV-') || id === 'KSV-0014')
      .sort(),
  ).toEqual(['KSV-0014', 'second']);
  expect(ofLarge.findings).toEqual([]);
});

it('names the key and line of a syntax error', async () => {
  const data = {
    'policy.cut.kinds': '*',
    'policy.cut.rego': '# METADATA\n# title: a\n# description: b\npackage cut\n# why\ndeny[m] { m := := 1 }',
  };

  await expect(assess(data, [service('shop', 'front')])).rejects.toMatchObject({
    reason: 'InvalidPolicy',
    message: expect.stringMatching(/^policy\.cut\.rego:6: rego_parse_error/),
  });
});

it('ends a policy that would run for days', async () => {
  const endless = policy('endless', '*', 'r := numbers.range(1, 10000); r[_] + r[_] + r[_] < 0');

  await expect(assess(endless, [service('shop', 'front')], 3000)).rejects.toMatchObject({ reason: 'PolicyTooSlow' });
});

it('gives each of a large batch its own findings, though two runs share them', async () => {
  const names = Array.from({ length: 201 }, (_, at) => `role-${at}`);
  const rule = { apiGroups: [''], resources: ['secrets'], verbs: ['get'] };
  const roles = names.map((name, at) => ({
    ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } },
    rules: Array(1 + (at % 2)).fill(rule),
  }));
  const named = (await assess({}, roles)).map(({ findings }) =>
    findings.map(({ message }) => /role-\d+/.exec(message)[0]),
  );
  expect(named).toEqual(names.map((name, at) => Array(1 + (at % 2)).fill(name)));
});
