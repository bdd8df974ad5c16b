import { matchesGlob } from '../../base/glob.ts';

export const CHECK_ID_STYLES = ['KSV017', 'KSV-0017', 'AVD-KSV-0017'] as const;
export type CheckIdStyle = (typeof CHECK_ID_STYLES)[number];

/** A built-in check's id in one of its three spellings. Any other id stays as it is. */
export function spellCheckId(id: string, style: CheckIdStyle): string {
  const [, letters, digits] = /^(?:AVD-)?(K[SC]V)-?(\d{1,5})$/i.exec(id) ?? [];
  if (!letters) return id;
  const family = letters.toUpperCase();
  const number = String(Number(digits));
  // Trivy writes the few ids from 1000 up with a leading zero.
  const long = number.padStart(number.length < 4 ? 4 : 5, '0');
  if (style === 'KSV017') return family + (family === 'KSV' && number.length < 4 ? number.padStart(3, '0') : long);
  return `${style === 'AVD-KSV-0017' ? 'AVD-' : ''}${family}-${long}`;
}

/** The same for every way to write one id. */
export function canonicalCheckId(id: string): string {
  return spellCheckId(id.trim(), 'KSV017').toUpperCase();
}

export function checkMatcher(check: string): (id: string) => boolean {
  const pattern = canonicalCheckId(check);
  return (id) => matchesGlob(pattern, canonicalCheckId(id)) || matchesGlob(pattern, id.toUpperCase());
}
