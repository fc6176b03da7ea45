import type { Span, Steps } from '../../protocol/json/outline.js';
import { add, matchAt, nextHint, type Finder } from './finder.js';

const MAX_QUOTED = 4096;
const ITEMS_A_STEP = 200;

/** What stands from `start` to the next such quote on its line, or the empty text. */
export function quotedAt(text: string, start: number, quote: string): string {
  const line = text.slice(start, start + MAX_QUOTED);
  let end = line.indexOf(quote);
  while (end > 0 && line[end - 1] === '\\') end = line.indexOf(quote, end + 1);
  const value = line.slice(0, Math.max(0, end));
  return value.includes('\n') ? '' : value;
}

const QUOTE = String.raw`\\{0,7}["']`;
const GAP = String.raw`(?:\s|\\{1,8}[nrt]){0,512}`;
const OPENING = new RegExp(String.raw`(?<=([\w -]{0,40}))([\w -]{1,20})${QUOTE} ?: ?\[`, 'y');
const ITEM = new RegExp(String.raw`${GAP}(?:(${QUOTE})|(?=([\w.]{1,32})))`, 'y');
const COMMA = new RegExp(`${GAP},`, 'y');

/** For JSON in a text, the items of a list whose name gives them away, as in `"set-cookie": ["…", "…"]`. */
export function inNamedLists(nameEnds: string, isNamed: NonNullable<Finder['isNamed']>): Finder {
  const hint = new RegExp(String.raw`${nameEnds}\\{0,15}["'] ?: ?\[`, 'gi');
  function* find(text: string): Steps<Span[]> {
    const ranges: Span[] = [];
    for (let at = 0, count = 0; (at = yield* nextHint(hint, text, at)) < Infinity; yield) {
      const [opening, before, word] = matchAt(OPENING, text, at) ?? [];
      if (!opening) at++;
      for (let mark = opening; mark; mark = matchAt(COMMA, text, at)?.[0]) {
        at += mark.length;
        const [head, quote = '', bare] = matchAt(ITEM, text, at) ?? [];
        if (head === undefined) break;
        const start = at + head.length;
        const value = bare ?? quotedAt(text, start, quote);
        if (isNamed(before! + word!, value)) add(ranges, { start, end: start + value.length });
        at = start + value.length + quote.length;
        if (++count % ITEMS_A_STEP === 0) yield;
      }
    }
    return ranges;
  }
  return { hint, reach: 'text', find };
}
