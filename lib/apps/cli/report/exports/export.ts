import { plural } from '../../../../base/text.ts';
import { asAsff, type SecurityHub } from '../../../../core/exports/asff.ts';
import type { Occurrence } from '../../../../core/exports/occurrence.ts';
import { rankOf } from '../../../../core/findings/findings.ts';
import type { Backend } from '../../../backend/backend.ts';
import type { ViewOptions } from '../options.ts';
import type { Presentation } from '../presentation.ts';
import { asJson } from '../text.ts';
import { identify } from './occurrences.ts';
import { asSarif, MAX_GITHUB_RESULTS } from './sarif.ts';

/** Collects the findings of one command, for a format that lists them one by one. */
export class Export {
  readonly #format: 'sarif' | 'asff';
  readonly #options: ViewOptions;
  readonly #hub: Partial<SecurityHub>;
  readonly #occurrences: Occurrence[] = [];

  constructor(format: 'sarif' | 'asff', options: ViewOptions, backend: Backend | undefined) {
    const stack = backend?.kind === 'aws' ? backend.stack : undefined;
    const { AWS_ACCOUNT_ID, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
    this.#format = format;
    this.#options = options;
    this.#hub = {
      account: options.awsAccount ?? stack?.account ?? (AWS_ACCOUNT_ID || undefined),
      region: options.region ?? stack?.aws.region ?? (AWS_REGION || AWS_DEFAULT_REGION || undefined),
    };
  }

  add(occurrences: readonly Occurrence[]): void {
    const { severity = 'UNKNOWN', omitWaived } = this.#options;
    for (const each of occurrences)
      if (rankOf(each.severity) >= rankOf(severity) && !(omitWaived && each.waiver)) this.#occurrences.push(each);
  }

  text({ coverage, generatedAt }: Presentation['data']): string {
    const all = identify(this.#occurrences);
    if (this.#format === 'sarif') {
      if (all.length > MAX_GITHUB_RESULTS)
        console.error(
          `warning: GitHub takes at most ${plural(MAX_GITHUB_RESULTS, 'result')}; narrow these with --severity or --cluster`,
        );
      return asJson(asSarif(all, coverage, generatedAt));
    }
    const { account = '000000000000', region = 'us-east-1' } = this.#hub;
    if (!this.#hub.account || !this.#hub.region)
      console.error(
        `warning: these findings name the account ${account} in ${region}; give --aws-account and --region`,
      );
    return asJson(asAsff(all, { account, region }, generatedAt));
  }
}
