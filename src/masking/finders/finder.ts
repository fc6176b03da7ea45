import type { Span, Steps } from '../../protocol/json/outline.js';

/** How far from a hint a finder may read: never past a line break, nor past a double quote either, or anywhere. */
export type Reach = 'quotes' | 'line' | 'text';

/** Finds one sort of value in a text, in time linear in its length. */
export interface Finder {
  /** Global, and at most 64 characters long. A JSON string in which this matches nowhere holds no such value. */
  hint: RegExp;
  /** The same without lookaround, if it has any. */
  plainHint?: RegExp;
  /** What ends it must mean no more to the finder than the end of the text. */
  reach: Reach;
  /** In the order of their hints. */
  find(text: string): Steps<Span[]>;
  /** Whether the name of an object's member gives its whole value away, as `password` does. */
  isNamed?(name: string, value: string): boolean;
}

const STEP_LENGTH = 64 * 1024;
const HINT_LENGTH = 64;
const HINTS_A_STEP = 500;

export const MAX_MATCHES = 500_000;

export class TooManyMatches extends Error {}

export function add(ranges: Span[], range: Span): void {
  if (ranges.push(range) > MAX_MATCHES) throw new TooManyMatches();
}

/** Where the next hint begins, or Infinity. It pauses in a long stretch without one. */
export function* nextHint(hint: RegExp, text: string, from: number): Steps<number> {
  for (let at = from; at < text.length; at += STEP_LENGTH) {
    hint.lastIndex = at;
    const index = hint.exec(text.slice(0, at + STEP_LENGTH + HINT_LENGTH))?.index ?? Infinity;
    if (index < at + STEP_LENGTH) return index;
    if (at + STEP_LENGTH < text.length) yield;
  }
  return Infinity;
}

/** A finder that looks closely only where its hint matches. `around` reads little but what it returns. */
export function finderOf(hint: RegExp, reach: Reach, around: (text: string, at: number) => Span | undefined): Finder {
  function* find(text: string): Steps<Span[]> {
    const ranges: Span[] = [];
    for (let at = yield* nextHint(hint, text, 0), count = 1, pauseAt = STEP_LENGTH; at < Infinity; count++) {
      const range = around(text, at);
      if (range) add(ranges, range);
      if (count % HINTS_A_STEP === 0 || at > pauseAt) {
        pauseAt = at + STEP_LENGTH;
        yield;
      }
      at = yield* nextHint(hint, text, Math.max(at + 1, range?.end ?? 0));
    }
    return ranges;
  }
  return { hint, reach, find };
}

export function matchAt(sticky: RegExp, text: string, at: number): RegExpExecArray | null {
  sticky.lastIndex = at;
  return sticky.exec(text);
}

const AFTER_ESCAPE = /(?<=\\[nrt]|\\u[\da-f]{4}|%[\da-f]{2})/iy;
const AFTER_WORD = /(?<=[A-Za-z\d])/y;

/** A text often holds JSON or a URL, where the `n` of `\n` and the `0` of `%20` are no part of the next word. */
export const followsEscape = (text: string, at: number) => matchAt(AFTER_ESCAPE, text, at) !== null;

export const startsWord = (text: string, at: number) => !matchAt(AFTER_WORD, text, at) || followsEscape(text, at);
