import pLimit from 'p-limit';
import { beforeAll, expect, it } from 'vitest';
import { evaluateImage, matchTogether } from '../../../lib/clients/trivy/images.ts';
import { findingOf, scoreOf } from '../../../lib/core/findings/findings.ts';
import { Results } from '../../../lib/core/findings/results.ts';
import { writeAdvisoryDatabase } from '../../rig/advisories.ts';
import { reconcileOnce } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { runningPod } from '../../rig/objects.ts';
import { NO_ALPINE, writeJavaDatabase } from '../../rig/package-files.ts';
import { output, tempDir } from '../../rig/processes.ts';
import { startRegistry } from '../../rig/registry.ts';
import { scansIn, scansOf } from './fixtures.ts';
import { ADVISORIES, BARE_JARS, DETAILS, RECORDS, SPECIMENS } from './specimens.ts';

const NAMES = Object.keys(SPECIMENS);
const SECRET = 'a-password-in-the-environment';

/** What `trivy image` says, read without any of the product's code. */
async function askTrivy(cacheDir: string, reference: string) {
  const offline = ['--skip-db-update', '--skip-java-db-update', '--skip-version-check', '--disable-telemetry'];
  const flags = ['--cache-dir', cacheDir, '--cache-backend', 'memory', '--image-src', 'remote', '--scanners', 'vuln'];
  const report = JSON.parse(
    await output('trivy', ['image', '--quiet', ...offline, ...flags, '--format', 'json', reference]),
  );
  const findings = (report.Results ?? []).flatMap(({ Class, Target, Type, Vulnerabilities = [] }) =>
    Vulnerabilities.map((found) => ({
      vulnerabilityID: found.VulnerabilityID,
      pkgName: found.PkgName,
      installedVersion: found.InstalledVersion,
      pkgPath: found.PkgPath ?? (Class === 'lang-pkgs' ? Target : undefined),
      severity: found.Severity,
      fixedVersion: found.FixedVersion,
      title: found.Title,
      primaryURL: found.PrimaryURL,
      pkgType: Type,
      purl: found.PkgIdentifier.PURL,
      otherIDs: found.VendorIDs,
      cvss: found.CVSS,
      publishedDate: found.PublishedDate,
      lastModifiedDate: found.LastModifiedDate,
    })),
  );
  const { Family: family = 'none', Name: name, EOSL: eosl } = report.Metadata.OS ?? {};
  return { findings, os: family === 'none' ? undefined : { family, name, eosl } };
}

const sorted = (findings = []) => findings.map((each) => JSON.stringify(each, Object.keys(each).sort())).sort();
const inCluster = ({ pkgType, purl, otherIDs, cvss, publishedDate, lastModifiedDate, ...row }) => row;
const byName = async (work) => Object.fromEntries(await pLimit(2).map(NAMES, async (name) => [name, await work(name)]));

let images, direct, first, again, requestsInRescan, results, trivy;
beforeAll(async () => {
  const [cluster, registry] = await Promise.all([startCluster(), startRegistry()]);
  const cacheDir = writeJavaDatabase(writeAdvisoryDatabase(ADVISORIES, { records: RECORDS }), BARE_JARS);
  images = await byName((name) =>
    registry.push(name, { files: { ...NO_ALPINE, ...SPECIMENS[name].files }, env: [`PASSWORD=${SECRET}`] }),
  );
  direct = await byName((name) => askTrivy(cacheDir, images[name].id));
  await cluster.apply(runningPod('all', 'p', images));

  const options = { stateDir: tempDir(), config: scansIn('all'), env: { TRIVY_CACHE_DIR: cacheDir } };
  async function scanAt(ms: number) {
    const host = await reconcileOnce([cluster], { ...options, runtime: { now: () => Date.now() + ms } });
    [results, trivy] = [new Results(host.runtime.store), host.runtime.trivy];
    const scans = await scansOf(cluster, 'all');
    return byName(async (name) => ({
      status: scans[`pod-p-${name}`].status,
      result: await results.result({ digest: images[name].digest, platform: 'linux/amd64' }),
    }));
  }
  first = await scanAt(0);
  registry.requests.length = 0;
  again = await scanAt(13 * 3_600_000);
  requestsInRescan = registry.requests;
}, 600_000);

it.each(NAMES)('says of %s what `trivy image` says, in the first scan and in a rescan', (name) => {
  const { findings, os } = direct[name];
  const { finds, unmatched } = SPECIMENS[name];
  expect(findings.map(({ vulnerabilityID, pkgName }) => `${vulnerabilityID} ${pkgName}`).sort()).toEqual(
    finds.toSorted(),
  );

  for (const { result, status } of [first[name], again[name]]) {
    expect(sorted(result.findings)).toEqual(sorted(findings));
    expect(result.findings).toEqual(expect.arrayContaining(findings));
    expect(sorted(status.vulnerabilities)).toEqual(sorted(findings.map(inCluster)));
    expect([result.os, result.unmatched?.examples]).toEqual([os, unmatched]);
    expect(status.conditions?.map(({ type }) => type) ?? []).toEqual([
      ...(os?.eosl ? ['EndOfLife'] : []),
      ...(unmatched ? ['UnmatchedPackages'] : []),
    ]);
  }
  expect(again[name].result.scannedAt > first[name].result.scannedAt).toBe(true);
});

it('matches many of them in one run, and the same images twice over as well', async () => {
  const stored = await byName((name) => results.description({ digest: images[name].digest, platform: 'linux/amd64' }));
  const descriptions = [...Object.values(stored), ...structuredClone(Object.values(stored))];
  const matched = await matchTogether(trivy, descriptions, AbortSignal.timeout(300_000));
  const alone = NAMES.filter((name) => !stored[name].packageLists.every((list) => matched.has(list)));
  expect(alone).toEqual(expect.arrayContaining(['alpine-seal']));
  expect(alone.length).toBeLessThan(6);
  for (const name of NAMES.filter((each) => !alone.includes(each))) {
    const [{ vulnerabilities, unmatched }] = await evaluateImage(
      trivy,
      stored[name],
      AbortSignal.timeout(300_000),
      matched,
    );
    expect(sorted(vulnerabilities.map(findingOf)), name).toEqual(sorted(direct[name].findings));
    expect(unmatched, name).toEqual(SPECIMENS[name].unmatched ?? []);
  }
});

it('asks no registry in a rescan', () => {
  expect(requestsInRescan).toEqual([]);
});

it("keeps a finding's package URL, scores, dates and other ids", () => {
  const finding = again.debian.result.findings.find(({ pkgName }) => pkgName === 'libtide1');
  expect(finding).toMatchObject({
    purl: 'pkg:deb/debian/libtide1@1.0-2%2Bb1?arch=amd64&distro=debian-12.4&epoch=1',
    otherIDs: ['DSA-9999-1'],
    cvss: DETAILS.CVSS,
    publishedDate: DETAILS.PublishedDate,
    lastModifiedDate: DETAILS.LastModifiedDate,
  });
  expect(scoreOf(finding)).toBe(7.5);
});

it('stores an SBOM with the packages of any OS, and with no findings or environment', async () => {
  const stored = await byName((name) => results.description({ digest: images[name].digest, platform: 'linux/amd64' }));
  expect(JSON.stringify(stored)).not.toMatch(new RegExp(`${SECRET}|CVE-2099`));
  for (const [name, held] of Object.entries({
    fedora: 'tide',
    'apk-without-os': 'libtide',
    'debian-vendor': 'kelp',
    java: 'bare',
  })) {
    expect(stored[name].sbom).toMatchObject({
      bomFormat: 'CycloneDX',
      metadata: { component: { name: images[name].id } },
    });
    expect(stored[name].sbom.components).toContainEqual(expect.objectContaining({ type: 'library', name: held }));
  }
});
