import { join } from 'node:path';
import * as z from 'zod';
import type { Ref } from '../../../base/references.ts';
import { FORWARDER, NAMESPACE, RELAY } from '../../../clients/fleet/names.ts';
import { needsWebhookServer } from '../../../core/controller/feature.ts';
import { parseSettings, type Settings } from '../../../core/settings/settings.ts';
import { SERVER_NAME } from '../../../core/webhook/names.ts';
import { watcherSection } from '../../../core/webhook/settings.ts';
import { FEATURES } from '../../registry/features.ts';
import type { ServiceAccount } from './eks.ts';
import { chartDir } from './helm.ts';
import { type JoinRequest, readUserFile } from './request.ts';

const valuesSchema = z.looseObject({
  image: z.string().optional(),
  relay: z.record(z.string(), z.unknown()).nullish(),
  settings: z.record(z.string(), z.unknown(), 'expected the keys of config.yaml, not text').nullish(),
});

export type Values = z.output<typeof valuesSchema>;

/** The user's part of the chart's values. With no file, those of the last install hold, so that no setting is lost. */
export async function chosenValues({ values: file, image }: JoinRequest, installed: object): Promise<Values> {
  const values = file ? await readUserFile(file, valuesSchema) : valuesSchema.parse(installed);
  const chosen = image ?? values.image ?? valuesSchema.parse(installed).image;
  if (chosen) return { ...values, image: chosen };
  if ((await readUserFile(join(chartDir(), 'values.yaml'), valuesSchema)).image) return values;
  throw new Error("name the forwarder's image with --image; docs/deploy.md says how to build it");
}

export interface SendingPod {
  readonly account: ServiceAccount;
  /** Where it finds an access key, if it uses one. */
  readonly keySecret: Ref;
}

/** Throws if they are invalid. */
export function settingsIn({ settings }: Values): Settings {
  // Helm reads YAML 1.1, in which a bare `off` is false. The chart undoes that too.
  const text = JSON.stringify(settings ?? {}, (key, value) => (key === 'mode' && value === false ? 'off' : value));
  return parseSettings(FEATURES, text, 'the value "settings"');
}

/** The pods that send: the forwarder, the relay, and the webhook server if these settings may run one. Throws if they are invalid. */
export function sendingPods(values: Values, hasRelay: boolean): [SendingPod, ...SendingPod[]] {
  const parsed = settingsIn(values);
  const { namespace } = parsed.of(watcherSection);
  const pod = (namespace: string, serviceAccount: string, name: string): SendingPod => ({
    account: { namespace, serviceAccount },
    keySecret: { namespace, name },
  });
  const webhookServer = FEATURES.some((feature) => needsWebhookServer(feature, parsed))
    ? [pod(namespace, SERVER_NAME, `${SERVER_NAME}-env`)]
    : [];
  return [
    pod(NAMESPACE, FORWARDER, 'ashore-aws'),
    ...webhookServer,
    ...(hasRelay ? [pod(NAMESPACE, RELAY, 'ashore-aws')] : []),
  ];
}
