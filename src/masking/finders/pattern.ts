import { messageOf } from '../../infra/failure.js';
import type { Span, Steps } from '../../protocol/json/outline.js';
import { add, followsEscape, nextHint, type Finder, type Reach } from './finder.js';
import { compile, OP, prefixOf, reachedFrom, type Program } from './program.js';

const MAX_INSTRUCTIONS = 1000;
const WORK_A_STEP = 10_000;

export function faultOfPattern(pattern: string): string | undefined {
  let program: Program;
  try {
    program = compile(pattern);
  } catch (error) {
    return `is not in RE2 syntax, which has no lookaround or backreference: ${messageOf(error)}`;
  }
  if (program.numInst() > MAX_INSTRUCTIONS) return 'is too large: use smaller counts, or + in place of a count';
  const mayBeEmpty = reachedFrom(program, [program.start]).some(({ op }) => op === OP.MATCH);
  return mayBeEmpty ? 'matches the empty text: it must match at least one character' : undefined;
}

const ESCAPED_IN_JSON = `"\\${String.fromCharCode(...Array(32).keys())}`;

/** An admin's own pattern. */
export function patternFinder(pattern: string): Finder {
  const program = compile(pattern);
  const prefix = prefixOf(program);
  const start = prefix.length > 0 ? new RegExp(prefix.join(''), 'g') : undefined;
  const escaped = prefix.findIndex((each) => new RegExp(each).test(ESCAPED_IN_JSON));
  const plain = escaped === -1 ? prefix : prefix.slice(0, escaped);
  const hint = new RegExp(plain.join('') || '.', 'g');
  return { hint, reach: reachOf(program), find: (text) => search(program, start, text) };
}

/** The flags of `^`, `$`, `\A` and `\z`. */
const ANCHORS = 0x0f;

function reachOf({ inst }: Program): Reach {
  const takes = (character: string) =>
    inst.some((each) => each.op >= OP.RUNE && each.matchRune(character.charCodeAt(0)));
  if (takes('\n') || inst.some(({ op, arg }) => op === OP.EMPTY_WIDTH && (arg & ANCHORS) !== 0)) return 'text';
  return takes('"') ? 'line' : 'quotes';
}

const isWord = (code: number) =>
  code === 0x5f || (code >= 0x30 && code <= 0x39) || ((code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a);

/** RE2's flags for which of `^`, `$`, `\A`, `\z`, `\b` and `\B` hold there. */
function assertionsAt(text: string, at: number): number {
  const [before, after] = [text.charCodeAt(at - 1), text.charCodeAt(at)];
  const isBoundary = isWord(before) !== isWord(after) || (isWord(before) && followsEscape(text, at));
  return (
    (at === 0 ? 0x05 : before === 0x0a ? 0x01 : 0) |
    (at === text.length ? 0x0a : after === 0x0a ? 0x02 : 0) |
    (isBoundary ? 0x10 : 0x20)
  );
}

/**
 * Pike's machine, which follows all ways through a pattern at once. The library only says whether a text matches, and
 * engines that give positions start again after each match, which makes `a(.*z)?` quadratic. This one reads each
 * character once: a match stands until a preferred way, which began no later, replaces it.
 */
function* search({ inst, start: first }: Program, prefix: RegExp | undefined, text: string): Steps<Span[]> {
  const ranges: Span[] = [];
  const visited = new Int32Array(inst.length);
  /** Pairs of an instruction and where its match began, the preferred first. */
  let [ways, next]: [number[], number[]] = [[], []];
  let [at, round, work] = [0, 1, 0];

  /** True if it reaches a match, which ends all ways that are less preferred. */
  function follow(pc: number, start: number): boolean {
    if (visited[pc] === round) return false;
    visited[pc] = round;
    work++;
    const { op, out, arg } = inst[pc]!;
    if (op >= OP.RUNE) next.push(pc, start);
    if (op >= OP.RUNE || op === OP.FAIL) return false;
    if (op <= OP.ALT_MATCH) return follow(out, start) || follow(arg, start);
    if (op === OP.MATCH) return true;
    return (op !== OP.EMPTY_WIDTH || (arg & ~assertionsAt(text, at)) === 0) && follow(out, start);
  }

  function matched(start: number): void {
    while (ranges.length > 0 && ranges.at(-1)!.start >= start) ranges.pop();
    add(ranges, { start, end: at });
    // The next match may take the ways that this one has just ended.
    round++;
    for (let way = 0; way < next.length; way += 2) visited[next[way]!] = round;
  }

  for (let pauseAt = WORK_A_STEP; ;) {
    if (next.length === 0 && prefix) {
      const from = at;
      at = yield* nextHint(prefix, text, at);
      work += (at - from) / 10;
      round++;
    }
    if (at >= text.length) return ranges;
    follow(first, at);
    [ways, next] = [next, ways];
    next.length = 0;
    const rune = text.codePointAt(at)!;
    at += rune > 0xffff ? 2 : 1;
    round++;
    for (let way = 0; way < ways.length; way += 2) {
      const instruction = inst[ways[way]!]!;
      if (!instruction.matchRune(rune) || !follow(instruction.out, ways[way + 1]!)) continue;
      matched(ways[way + 1]!);
      break;
    }
    if (work < pauseAt) continue;
    pauseAt = work + WORK_A_STEP;
    yield;
  }
}
