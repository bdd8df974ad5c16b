import { remember } from '../../../../../base/collections.ts';
import type { Feeds } from '../../../../../core/feeds/exploitation.ts';
import type { Finding, Waived } from '../../../../../core/findings/findings.ts';
import type { Package } from '../../../../../core/findings/packages.ts';
import type { ScanResult } from '../../../../../core/findings/results.ts';
import type { Judged, Waivers } from '../../../../../core/waivers/waivers.ts';
import { byPlace, type Image, type Judgements } from '../../images.ts';
import { type SecretMatch, secretMatches } from '../../secrets.ts';
import { requireRoom } from '../limits.ts';
import { Dictionary, pack, toSteps } from '../packed.ts';
import type { FactRows, Facts, FindingFacts, ImageFacts, UseFacts } from './facts.ts';

export interface ImageRead {
  readonly image: Image;
  readonly result: ScanResult | undefined;
  readonly judged: Judgements;
  readonly packages: readonly Package[] | undefined;
}

type Rows = Pick<Facts['rows'], Extract<keyof FactRows, 'findings' | 'packages' | 'images' | 'uses' | 'secrets'>>;

/** Collects images as they are read, keeping each distinct finding and package once. */
export class ImageCollector {
  readonly waivers = new Dictionary<Waived>();
  readonly #findings = new Dictionary<FindingFacts>();
  readonly #places = new WeakMap<Finding, number>();
  readonly #packages = new Dictionary<Package>();
  readonly #images: ImageFacts[] = [];
  readonly #uses: UseFacts[] = [];
  readonly #secrets: SecretMatch[] = [];
  readonly #feeds: Feeds;
  readonly #waiversIn: ReadonlyMap<string, Waivers>;
  #entries = 0;

  constructor(feeds: Feeds, waiversIn: ReadonlyMap<string, Waivers>) {
    this.#feeds = feeds;
    this.#waiversIn = waiversIn;
  }

  add({ image, result, judged, packages }: ImageRead): void {
    const [first] = judged.values();
    const findings = first && wholeList(first);
    this.#entries += (findings?.length ?? 0) + (packages?.length ?? 0);
    requireRoom('findings and packages in its images', this.#entries);

    const { scannedAt, databaseBuiltAt, os, caveats } = image;
    const imageAt = this.#images.length;
    this.#images.push({
      ...{ scannedAt, databaseBuiltAt, os, caveats },
      findings: findings && toSteps(findings.map((finding) => this.#placeOf(finding))),
      packages: packages && toSteps(packages.map((each) => this.#packages.placeOf(each))),
    });
    const lists = new Map<Judged<Finding>, UseFacts['waived']>();
    for (const use of image.uses) {
      const judgement = judged.get(use);
      const waived = judgement?.waived.length
        ? remember(lists, judgement, () =>
            judgement.waived.map(({ at, waiver }) => [at, this.waivers.placeOf(waiver)] as const),
          )
        : undefined;
      this.#uses.push({ ...use, imageAt, waived });
      if (result?.secrets?.length)
        this.#secrets.push(...secretMatches(result.secrets, use, this.#waiversIn.get(use.cluster) as Waivers));
    }
  }

  rows(): Rows {
    return {
      findings: pack(this.#findings.values),
      packages: pack(this.#packages.values),
      images: pack(this.#images),
      uses: pack(this.#uses.sort(byPlace)),
      secrets: pack(this.#secrets.sort(byPlace)),
    };
  }

  #placeOf(finding: Finding): number {
    return remember(this.#places, finding, () => {
      const { vulnerabilityID, otherIDs, pkgName, installedVersion, pkgPath, severity, fixedVersion, title } = finding;
      return this.#findings.placeOf({
        ...{ vulnerabilityID, otherIDs, pkgName, installedVersion, pkgPath, severity, fixedVersion, title },
        primaryURL: finding.primaryURL,
        // Its type decides how versions are ordered.
        purl: finding.purl?.replace(/\/.*/s, '/'),
        ...this.#feeds.of(finding),
      });
    });
  }
}

/** The list that was judged. */
function wholeList({ open, waived }: Judged<Finding>): readonly Finding[] {
  const [byPlace, rest] = [new Map(waived.map(({ at, finding }) => [at, finding])), open.values()];
  return Array.from(
    { length: open.length + waived.length },
    (_, at) => byPlace.get(at) ?? (rest.next().value as Finding),
  );
}
