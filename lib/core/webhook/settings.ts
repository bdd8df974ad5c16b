import * as z from 'zod';
import { choice, duration, namespaceName } from '../../base/schema.ts';
import { VERSION } from '../../base/version.ts';
import { mode, type Section } from '../settings/section.ts';
import { METRICS_PORT } from './names.ts';

const MEBIBYTE = 2 ** 20;
const MEMORY_UNITS: Readonly<Record<string, number>> = { Mi: MEBIBYTE, Gi: 2 ** 30, M: 1e6, G: 1e9 };
const CPU_HINT = 'expected cores or millicores from 10m to 64, such as 0.5 or 500m';
const PORT_HINT = 'expected a port from 1 to 65535, such as 10250';
const MEMORY_HINT = 'expected from 128Mi to 64Gi, with the unit Mi, Gi, M or G';

const millicores = z
  .union([z.string(), z.number().transform(String)], CPU_HINT)
  .transform((text) => /^(\d*\.?\d+)(m?)$/.exec(text.trim()))
  .transform((match) => (match ? Math.round(Number(match[1]) * (match[2] ? 1 : 1000)) : 0))
  .refine((amount) => amount >= 10 && amount <= 64_000, CPU_HINT);

const mebibytes = z
  .string(MEMORY_HINT)
  .transform((text) => /^(\d*\.?\d+)([MG]i?)$/.exec(text.trim()) ?? [])
  .transform(([, amount = 0, unit = '']) => Math.ceil((Number(amount) * (MEMORY_UNITS[unit] ?? 0)) / MEBIBYTE))
  .refine((amount) => amount >= 128 && amount <= 65_536, MEMORY_HINT);

const between = (leastMs: number, mostMs: number, hint: string): z.ZodType<number, string> =>
  duration.refine((ms) => ms >= leastMs && ms <= mostMs, `expected ${hint}`);

// The webhook server is shared by every feature that answers admission requests, but its settings are in the
// `watchers` section. That is why this section is defined here and not in the feature.
const schema = z.strictObject({
  mode,
  source: choice(['webhook', 'watch']).default('webhook'),
  namespace: namespaceName.default('kyma-system'),
  image: z
    .string()
    .trim()
    .regex(/^[a-z0-9][\w.:/@-]{0,511}$/, 'expected an image such as registry.example.com/ashore:1.0.0')
    .default(`ashore:${VERSION}`),
  /** The chart sets it. The server then assumes this role with a projected token. */
  webIdentityRoleArn: z
    .string()
    .trim()
    .regex(/^arn:[a-z-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, "expected a role's ARN")
    .optional(),
  port: z
    .int(PORT_HINT)
    .min(1, PORT_HINT)
    .max(65_535, PORT_HINT)
    .refine((port) => port !== METRICS_PORT, `port ${METRICS_PORT} serves the probes and metrics`)
    .default(8443),
  replicas: z.int('expected a whole number').min(1).max(20).default(1),
  cpuLimit: millicores.prefault('500m'),
  memoryLimit: mebibytes.prefault('256Mi'),
  // The last third of even the shortest lifetime, in which it is renewed, spans several runs of `cleanup`.
  certificateLifetime: between(3 * 3_600_000, 3650 * 86_400_000, 'from 3h to 3650d').prefault('90d'),
  holdBack: between(1000, 300_000, 'from 1s to 5m').prefault('1s'),
});

export type WatcherSettings = z.output<typeof schema>;

export const watcherSection: Section<WatcherSettings> = { key: 'watchers', schema };
