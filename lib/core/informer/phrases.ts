// Keys differ only in a few names. The rest of their JSON is replaced by marks, which makes it a quarter of its size.

const VALUES = /(?<="(?:group|namespace|name|label|labelSet)":")([^"]+)/;
const PLACE = /"(?:group|namespace)":"$/;
/** A tab, which JSON never has, and one character that counts from a space. */
const [MARK, FIRST_CODE] = [/\t(.)/gs, 0x20];
/** Phrases are never forgotten. Namespaces come and go, so they may not take all the room. */
const [MAX_PLACES, MAX_PHRASES] = [12_000, 14_000];

const phrases: string[] = [];
const marks = new Map<string, string>();

function markOf(phrase: string, most: number): string {
  if (phrases.length < most && !marks.has(phrase)) {
    // A copy, since a piece of a string keeps the whole alive.
    const own = Buffer.from(phrase).toString();
    marks.set(own, `\t${String.fromCharCode(FIRST_CODE + phrases.push(own) - 1)}`);
  }
  return marks.get(phrase) ?? phrase;
}

export function shorten(json: string): string {
  return json
    .split(VALUES)
    .map((piece, at, pieces) =>
      at % 2 === 0
        ? markOf(piece, MAX_PHRASES)
        : PLACE.test(pieces[at - 1] as string)
          ? markOf(piece, MAX_PLACES)
          : piece,
    )
    .join('');
}

export function lengthen(text: string): string {
  return text.replace(MARK, (_, code: string) => phrases[code.charCodeAt(0) - FIRST_CODE] as string);
}
