import { describe, expect, it } from 'vitest';
import { packEvidence, unpackEvidence } from '../../../lib/apps/admin/compliance.ts';
import { assessFleet } from '../../../lib/apps/cli/compliance/fleet.ts';
import { localSpec, specInClusters } from '../../../lib/apps/cli/compliance/load-spec.ts';
import { presentCompliance, unseenAt } from '../../../lib/apps/cli/compliance/present.ts';
import { exitStatusOf } from '../../../lib/apps/cli/report/exit-status.ts';
import { asPage } from '../../../lib/apps/cli/report/page/page.ts';
import { asCsv, asTables } from '../../../lib/apps/cli/report/text.ts';
import { audited, control, evidenceOf, specWith } from '../../features/reports/compliance/fixtures.ts';
import { tempFile } from '../../rig/ashore.ts';

const SPEC = specWith('house', [control('1', ['KSV017']), control('2', [], { severity: 'LOW' })]);
const SCOPE = { namespaces: { include: [], exclude: [] }, now: 0, fleetSet: { waivers: [] } };
const CLUSTERS = {
  clean: {
    evidence: evidenceOf([audited('Pod', 'a'), audited('Service', 'b', [], { gap: { message: 'it has none' } })]),
  },
  failing: { evidence: evidenceOf([audited('Pod', 'a', ['KSV017', 'KSV017']), audited('Pod', 'b')]) },
  unaudited: { evidence: { unaudited: 'The setting audits.mode is off.' } },
  lost: { problem: 'no answer', evidence: { unaudited: 'The cluster could not be read.' } },
};
const fleetOf = (names, spec = SPEC) =>
  assessFleet(
    spec,
    names.map((name) => ({ name, ...CLUSTERS[name] })),
    SCOPE,
  );

it.each([
  [['clean'], 'HIGH', 'passed', undefined],
  [['clean'], 'LOW', 'passed', 3],
  [['clean', 'failing'], 'HIGH', 'failed', 2],
  [['clean', 'failing'], 'CRITICAL', 'failed', undefined],
  [['clean', 'unaudited'], 'CRITICAL', 'not assessed', 3],
  [['clean', 'lost'], 'HIGH', 'not assessed', 3],
  [['failing', 'lost'], 'HIGH', 'failed', 2],
  [['lost'], 'HIGH', 'not assessed', 1],
])('in %j with --fail-on %s, the control is %s and the exit code %s', (names, failOn, status, code) => {
  const fleet = fleetOf(names);
  expect(fleet.controls[0].status).toBe(status);
  expect(exitStatusOf(fleet, { severity: failOn }, { alsoUnseen: unseenAt(fleet, failOn) })?.exitCode).toBe(code);
});

describe('formats', () => {
  it('gives CSV a row for each control and cluster, and one for each failing object with its fix', () => {
    expect(asCsv(presentCompliance(fleetOf(['failing', 'lost']))).split('\n')).toEqual([
      'control,name,severity,cluster,state,passed,failed,not_assessed,namespace,object,check,why,fix,waiver',
      '1,Control 1,HIGH,failing,failed,1,1,0,,,,,,',
      '1,Control 1,HIGH,failing,failed,,,,shop,Pod/a,KSV017,a fails,Set privileged to false.,',
      '1,Control 1,HIGH,lost,not assessed,,,,,,,The cluster could not be read.,,',
      '2,Control 2,LOW,failing,not assessed,,,,,,,It is a manual control: it names no check.,,',
      '2,Control 2,LOW,lost,not assessed,,,,,,,It is a manual control: it names no check.,,',
      '',
    ]);
  });

  it("keeps a spec's text as text", async () => {
    const text = '=1+1</script><b>\u001b[2J';
    const spec = { ...specWith(text, [control(text, [text], { name: text, description: text })]), title: text };
    const view = presentCompliance(fleetOf(['clean'], spec));

    const page = await asPage(view);
    expect(page).not.toContain('<b>');
    expect(page.match(/<\/script>/g)).toHaveLength(2);
    expect(asCsv(view)).not.toMatch(/(^|,)"?=/m);
    expect(asTables(view, 20)).not.toContain('\u001b');
  });
});

it('fits 10,000 objects with 12 findings each into one response, and refuses what does not fit', () => {
  const checks = Array.from({ length: 12 }, (_, at) => `KSV0${at + 10}`);
  const evidence = evidenceOf(Array.from({ length: 10_000 }, (_, at) => audited('Pod', `api-${at * 7919}`, checks)));
  expect(unpackEvidence(packEvidence(evidence)).objects.at(-1)).toEqual(evidence.objects.at(-1));
  expect(() => packEvidence(CLUSTERS.failing.evidence, 10)).toThrow('--namespace');
});

describe('the spec', () => {
  it('comes from a file, also by the name that Trivy takes', async () => {
    const file = tempFile('house.yaml', JSON.stringify({ spec: SPEC }));
    expect(await localSpec(`@${file}`)).toMatchObject({ id: 'house', controls: [{ id: '1' }, { id: '2' }] });
    expect(await localSpec('k8s-cis-1.23')).toBeUndefined();
    await expect(localSpec('absent.yaml')).rejects.toThrow('absent.yaml: there is no such file');
  });

  it('comes from any cluster that has it, unless two disagree', async () => {
    const specs = { east: SPEC, west: { ...SPEC, controls: SPEC.controls.slice(1) } };
    const backend = { call: async (_action, cluster) => ({ spec: specs[cluster] }) };
    const from = (...clusters) => specInClusters({ backend, clusters }, 'house');

    expect(await from('north', 'east')).toEqual(SPEC);
    await expect(from('east', 'west')).rejects.toThrow('east and west have different controls');
    await expect(from('north')).rejects.toThrow('no spec named "house" was found');
  });
});
