// The spec of a Waiver, and the fields that the other formats share with it.

import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { matchesGlob } from '../../base/glob.ts';
import { parseInstant } from '../../base/instant.ts';
import { choice } from '../../base/schema.ts';
import { clip } from '../../base/text.ts';
import { describeRef } from '../../clients/kube/objects.ts';
import { HOME_NAMESPACE } from './api.ts';
import { parsePurl } from './purl.ts';
import { imageMatcher } from './scope.ts';
import { JUSTIFICATIONS, type Waiver } from './waiver.ts';

const MAX_ITEMS = 1000;
const MAX_REASON_LENGTH = 1000;
const TIME_HINT = 'expected a time with its zone, such as 2027-03-01T00:00:00Z, or a date, 2027-03-01';

const word = (hint: string, pattern: RegExp): z.ZodString =>
  z.string(hint).trim().max(1024, 'longer than 1024 characters').regex(pattern, { error: hint, abort: true });

export const findingId: z.ZodType<string> = word(
  'expected one id to an item, with no wildcard, such as CVE-2019-14697, KSV017 or github-pat',
  /^[^\s,*]+$/,
);

export const instant: z.ZodType<string> = z
  .string(TIME_HINT)
  .transform(parseInstant)
  .pipe(z.number(TIME_HINT))
  .transform((time) => new Date(time).toISOString().replace('.000', ''))
  .pipe(z.iso.datetime(TIME_HINT));

export const reasonText = (text: string): string => clip(text.trim().replace(/\s+/g, ' '), MAX_REASON_LENGTH);

const PURL_HINT = 'expected a package URL with no wildcard, such as pkg:npm/lodash or pkg:apk/alpine/musl@1.2.2-r0';

export const packageUrl: z.ZodType<string> = word(PURL_HINT, /^[^\s*]+$/)
  .refine((text) => parsePurl(text), PURL_HINT)
  .refine((text) => !/^pkg:oci\//i.test(text), 'that is an image, and not a package');

export const pathPattern: z.ZodType<string> = word(
  'expected a path in which * and ** are the only wildcards; write each alternative as an item',
  /^[^?[{\\]+$/,
);

const imagePattern = word('expected one image to an item', /^[^\s,]+$/).superRefine((text, context) => {
  try {
    imageMatcher(text);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const namespacePattern = word(
  'expected a namespace name in which * stands for anything',
  /^[a-z0-9*-]{1,63}$/i,
).toLowerCase();

const workloadPattern = word(
  'expected a name or Kind/name, in which * stands for anything',
  /^([a-z0-9*]+\/)?[^\s,/]+$/i,
);

/** An empty list is refused: taken for no condition, it would widen a waiver to everything. */
export const listOf = (item: z.ZodType<string>): z.ZodType<string[]> =>
  z
    .array(item, 'expected a list')
    .min(1, 'expected at least one item')
    .max(MAX_ITEMS, `expected at most ${MAX_ITEMS} items`);

export const specSchema = z
  .strictObject(
    {
      ids: listOf(findingId),
      reason: z.string('expected the reason').transform(reasonText).refine(Boolean, 'expected the reason'),
      expiresAt: instant.optional(),
      justification: choice(JUSTIFICATIONS).optional(),
      packages: listOf(packageUrl).optional(),
      images: listOf(imagePattern).optional(),
      namespaces: listOf(namespacePattern).optional(),
      workloads: listOf(workloadPattern).optional(),
      paths: listOf(pathPattern).optional(),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'expected ids, reason and expiresAt' : undefined) },
  )
  .refine(({ expiresAt, justification }) => expiresAt ?? justification, {
    path: ['expiresAt'],
    error: 'required, unless a justification is given',
  });

export function waiverOf(
  ref: { namespace?: string | undefined; name: string },
  spec: z.output<typeof specSchema>,
): Waiver {
  const confinedTo = ref.namespace === HOME_NAMESPACE ? undefined : ref.namespace;
  return { source: `Waiver ${describeRef(ref)}`, ...spec, confinedTo };
}

export const OWN_NAMESPACE_ONLY = `spec.namespaces: a Waiver outside ${HOME_NAMESPACE} holds only for its own namespace`;

export function reachesNothing({ confinedTo, namespaces }: Waiver): boolean {
  return !!confinedTo && !!namespaces?.every((pattern) => !matchesGlob(pattern, confinedTo));
}
