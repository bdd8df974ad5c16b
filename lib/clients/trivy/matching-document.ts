import {
  type ImageReport,
  isOfOs,
  type TrivyPackage,
  type TrivyVulnerability,
  vulnerabilitiesOf,
} from './image-report.ts';
import { type PackageList, releaseOf } from './package-list.ts';

type Property = readonly [name: string, value: string | number | undefined];

export const refOf = (result: number, at: number): string => `${result}.${at}`;

/**
 * A CycloneDX document from which `trivy sbom` decodes the same packages that `trivy image` matched. It is input for
 * Trivy only: its package URLs are chosen for how Trivy reads them, and `restore` puts the true ones back.
 */
export function matchingDocument(list: PackageList): Record<string, unknown> {
  const groups = list.results.map((result, index) => {
    const parent = isOfOs(result)
      ? { type: 'operating-system', name: list.os?.Family, version: releaseOf(list) }
      : { type: 'application', name: result.Target, properties: propertiesOf([['Type', result.Type]]) };
    const packages = (result.Packages ?? []).map((each, at) => ({ 'bom-ref': refOf(index, at), ...componentOf(each) }));
    return { parent: { 'bom-ref': String(index), ...parent }, packages };
  });
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: { 'bom-ref': 'image', type: 'container', name: list.image } },
    components: groups.flatMap(({ parent, packages }) => [parent, ...packages]),
    dependencies: groups.map(({ parent, packages }) => ({
      ref: parent['bom-ref'],
      dependsOn: packages.map((each) => each['bom-ref']),
    })),
  };
}

/**
 * The vulnerabilities of a matching document, as `trivy image` reports them. A third party's build of an OS package is
 * dropped only here, because it has a part in Trivy's choice of a detector.
 */
export function restore(list: PackageList, evaluated: ImageReport): TrivyVulnerability[] {
  const packages = new Map(
    list.results.flatMap(({ Packages = [] }, index) => Packages.map((each, at) => [refOf(index, at), each] as const)),
  );
  return vulnerabilitiesOf(evaluated).flatMap((found) => {
    const source = packages.get(found.PkgIdentifier?.BOMRef ?? '');
    return source?.Repository?.Class === 'third-party' ? [] : { ...found, PkgIdentifier: source?.Identifier };
  });
}

export function componentOf(found: TrivyPackage): object {
  const { Version = '', Release, Epoch, Arch, BuildInfo } = found;
  // Some detectors read an RPM's release, which Trivy parses only from this type. With the other type it changes
  // nothing: it does not lower a name's case, or guess a source package.
  const isRpm = found.Identifier?.PURL?.startsWith('pkg:rpm/');
  const version = Release ? `${Version}-${Release}` : Version;
  const qualifiers = [Arch && `arch=${encodeURIComponent(Arch)}`, Epoch && `epoch=${Epoch}`].filter(Boolean).join('&');
  // Build information that is empty differs from none, for which Trivy assumes Red Hat's usual repositories.
  const contentSets = BuildInfo ? (BuildInfo.ContentSets ?? ['']) : [];
  return {
    type: 'library',
    name: found.Name ?? '',
    purl: `pkg:${isRpm ? 'rpm' : 'cargo'}/p${version && `@${encodeURIComponent(version)}`}${qualifiers && `?${qualifiers}`}`,
    properties: propertiesOf([
      ['PkgID', found.ID ?? ''],
      ['FilePath', found.FilePath],
      ['SrcName', found.SrcName ?? (isRpm ? '(none)' : undefined)],
      ['SrcVersion', found.SrcVersion],
      ['SrcRelease', found.SrcRelease],
      ['SrcEpoch', found.SrcEpoch],
      ['Modularitylabel', found.Modularitylabel],
      ...contentSets.map((name): Property => ['ContentSet', name]),
      ['NVR', BuildInfo?.Nvr],
      ['Arch', BuildInfo?.Arch],
      // Trivy searches the whole list for each package that has no layer.
      ['LayerDiffID', 'none'],
    ]),
  };
}

function propertiesOf(properties: readonly Property[]): object[] {
  return properties.flatMap(([name, value]) =>
    value === undefined ? [] : { name: `aquasecurity:trivy:${name}`, value: String(value) },
  );
}
