import { memo } from '../infra/memo.js';
import type { Span, Steps } from '../protocol/json/outline.js';
import { matchAt, nextHint } from './finders/finder.js';
import { HIDING_ESCAPES, type NamedFinder } from './mask-text.js';
import { sieveOf } from './sieve.js';

/** Where a value may be although no finder's hint matches. */
const HIDDEN = [...HIDING_ESCAPES, /blob"/g];

const sieveFor = memo((finders: NamedFinder[]) =>
  sieveOf([...finders.map((each) => each.plainHint ?? each.hint), ...HIDDEN]),
);

/** Of what comes before a hint, this much is searched for a stop. */
const MAX_BEFORE = 512;
const LEAST_AFTER = 8;
const EXCERPTS_A_STEP = 500;

/** After another backslash it may be no escape. Passing over one that is only makes an excerpt longer. */
function stops(escaped: string) {
  const stop = String.raw`(?<!\\)\\[${escaped}]`;
  return { next: new RegExp(stop, 'g'), previous: new RegExp(`(?<=${stop}([^]{0,${MAX_BEFORE}}?))`, 'y') };
}

const STOPS = { quotes: stops('n"'), line: stops('n') };

/** Goes through a JSON text once, and knows where each finder's next hint stands in its spelling. */
export class Hints {
  nearest = -1;

  private constructor(
    private readonly json: string,
    private readonly finders: NamedFinder[],
    /** For each finder, and then for each of `HIDDEN`. */
    private readonly places: number[],
  ) {}

  static *in(json: string, finders: NamedFinder[]): Steps<Hints> {
    const places = (yield* sieveFor(finders).sift(json)).map((mayBeIn) => (mayBeIn ? -1 : Infinity));
    const hints = new Hints(json, finders, places);
    yield* hints.passTo(0);
    return hints;
  }

  *passTo(from: number): Steps<void> {
    const { json, finders, places } = this;
    for (let n = 0; n < places.length; n++) {
      if (places[n]! < from) places[n] = yield* nextHint(finders[n]?.hint ?? HIDDEN[n - finders.length]!, json, from);
    }
    this.nearest = Math.min(...places);
  }

  /** The finders that can find anything before `end`, or undefined if an escape may hide a value from any of them. */
  findersBefore(end: number): NamedFinder[] | undefined {
    const { finders, places } = this;
    if (places.findLastIndex((at) => at < end) >= finders.length) return undefined;
    return finders.filter((_, n) => places[n]! < end);
  }

  /** The parts of a string's spelling in which `finders`, those before its end, find just what they would in all of it. */
  *excerptsOf(whole: Span, finders: NamedFinder[]): Steps<Span[]> {
    // A hint in its key is about all of it.
    if (this.nearest < whole.start || finders.some(({ reach }) => reach === 'text')) return [whole];
    const { next, previous } = STOPS[finders.some(({ reach }) => reach === 'line') ? 'line' : 'quotes'];
    const spelling = this.json.slice(0, whole.end);
    const excerpts: Span[] = [];
    for (let from = whole.start; this.nearest < whole.end; yield* this.passTo(from)) {
      const start = Math.max(from, this.nearest - (matchAt(previous, spelling, this.nearest)?.[1]!.length ?? Infinity));
      const excerpt = (start - from < LEAST_AFTER && excerpts.pop()) || { start, end: start };
      // Where hints are dense an excerpt doubles, so that few of them are looked at twice.
      const least = Math.max(this.nearest + LEAST_AFTER, 2 * excerpt.end - excerpt.start);
      from = excerpt.end = Math.min(yield* nextHint(next, spelling, least), whole.end);
      if (excerpts.push(excerpt) % EXCERPTS_A_STEP === 0) yield;
    }
    return excerpts.length > 0 ? excerpts : [whole];
  }
}
