import { memo } from '../infra/memo.js';
import type { Span, Steps } from '../protocol/json/outline.js';
import type { Splicer } from '../protocol/json/splicer.js';
import { beforeDecoding, decoded, ENCODINGS } from '../upstream/credentials/escapes.js';
import { card } from './finders/card.js';
import { credential } from './finders/credential.js';
import { email } from './finders/email.js';
import { MAX_MATCHES, nextHint, TooManyMatches, type Finder } from './finders/finder.js';
import { iban } from './finders/iban.js';
import { patternFinder } from './finders/pattern.js';
import { phone } from './finders/phone.js';
import type { Mask } from './settings.js';

const BUILT_IN = { credential, email: [email], card: [card], iban: [iban], phone };

export type NamedFinder = Finder & { kind: string };

/** Made once for each list. */
export const findersOf = memo((masks: Mask[]): NamedFinder[] =>
  masks.flatMap((mask) =>
    typeof mask === 'string'
      ? BUILT_IN[mask].map((finder) => ({ ...finder, kind: mask }))
      : { ...patternFinder(mask.pattern), kind: mask.name },
  ),
);

/** How many values of each kind were masked in one message. */
export class Tally {
  readonly counts = new Map<string, number>();
  /** A key or a number was masked, which any schema may object to. */
  changesShape = false;
  private total = 0;

  /** Gives what stands in the value's place. */
  count(kind: string): string {
    if (++this.total > MAX_MATCHES) throw new TooManyMatches();
    this.counts.set(kind, (this.counts.get(kind) ?? 0) + 1);
    return `[${kind}]`;
  }
}

/** For JSON and for a URL inside a text, the escapes that could hide a value from its finder. */
export const HIDING_ESCAPES = [/\\[u/]/g, /%(?:40|2[Bb]|3[Dd])/g];

const MAX_LAYERS = 3;
const MATCHES_A_STEP = 2000;

interface Matches {
  kind: string;
  ranges: Span[];
}

interface Context {
  /** That of the member whose value the text is. */
  name?: string;
  /** How many encodings, one inside the other, are looked through. */
  layers?: number;
}

/** Makes the replacements in `masked`, which stands for the text. */
export function* maskText(
  text: string,
  masked: Pick<Splicer, 'replace'>,
  finders: NamedFinder[],
  tally: Tally,
  { name, layers = MAX_LAYERS }: Context = {},
): Steps<void> {
  const named = name !== undefined && finders.find((finder) => finder.isNamed?.(name, text));
  if (named) return masked.replace(0, text.length, tally.count(named.kind));
  const all = yield* matchesIn(text, finders, layers);
  if (all.length === 0) return;

  const queues = all.map(({ kind, ranges }) => ({ kind, ranges, at: 0 }));
  let open: (Span & { kind: string }) | undefined;
  for (let count = 1; ; count++) {
    const first = queues.reduce((a, b) => (comesBefore(b.ranges[b.at], a.ranges[a.at]) ? b : a));
    const range = first.ranges[first.at++];
    // Matches that overlap become one, of the first one's kind.
    if (open && range && range.start < open.end) open.end = Math.max(open.end, range.end);
    else {
      if (open) masked.replace(open.start, open.end, tally.count(open.kind));
      if (!range) return;
      open = { start: range.start, end: range.end, kind: first.kind };
    }
    if (count % MATCHES_A_STEP === 0) yield;
  }
}

const comesBefore = (a: Span | undefined, b: Span | undefined) =>
  a !== undefined && (!b || a.start < b.start || (a.start === b.start && a.end > b.end));

function* matchesIn(text: string, finders: NamedFinder[], layers: number): Steps<Matches[]> {
  const all: Matches[] = [];
  for (const { kind, find } of finders) {
    const ranges = yield* find(text);
    if (ranges.length > 0) all.push({ kind, ranges });
  }
  for (const [at, encoding] of layers > 0 ? ENCODINGS.entries() : []) {
    if ((yield* nextHint(HIDING_ESCAPES[at]!, text, 0)) === Infinity) continue;
    const inner = yield* decoded(text, encoding);
    for (const { kind, ranges } of inner === text ? [] : yield* matchesIn(inner, finders, layers - 1)) {
      all.push({ kind, ranges: yield* beforeDecoding(ranges, text, encoding) });
    }
  }
  return all;
}
