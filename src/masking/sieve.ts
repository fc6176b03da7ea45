import { LRUCache } from 'lru-cache';
import { LAST_CODE, loadCodes, MAX_CODES } from '../protocol/json/codes.js';
import type { Steps } from '../protocol/json/outline.js';
import { compile, OP, reachedFrom, type Instruction, type Program } from './finders/program.js';

/** A hint counts as found after this many of its characters, which keeps the automaton small. */
const DEPTH = 8;
/** All five masks need about 1,100 for code and prose. Memory is taken only for those in use. */
const MAX_STATES = 2000;
const STEP_LENGTH = MAX_CODES - DEPTH;
/** A state is known by where its row of the tables begins. */
const ROW = LAST_CODE + 1;
const START = ROW;

interface Way {
  hint: number;
  instruction: Instruction;
  depth: number;
}

/**
 * Says in one pass which of many hints may be in a text. A search for each would read it a dozen times, and most
 * texts hold few of them. It is a DFA that grows as texts need it.
 */
export class Sieve {
  private readonly programs: Program[];
  private readonly first: Way[];
  private readonly states: { ways: Way[]; found: number[] }[] = [];
  private readonly ids = new Map<string, number>();
  /** The next state's number, by state and character. Zero is not worked out yet. */
  private readonly next = new Uint16Array(MAX_STATES * ROW);
  /** The next state's row, less the steps that find a hint, so that the loop need not note where it has been. */
  private readonly plain = new Int32Array(MAX_STATES * ROW);

  constructor(patterns: string[]) {
    this.programs = patterns.map(compile);
    this.first = this.programs.flatMap((program, hint) => this.waysFrom(hint, program.start, 0));
    this.states.push({ ways: [], found: [] }, { ways: [], found: [] });
    this.ids.set('', START / ROW);
  }

  *sift(text: string): Steps<boolean[]> {
    const visited = new Uint8Array(MAX_STATES);
    for (let at = 0; at < text.length; at += STEP_LENGTH) {
      if (at > 0) yield;
      const step = text.slice(at, at + STEP_LENGTH + DEPTH);
      if (!this.run(loadCodes(step), step.length, visited)) return this.programs.map(() => true);
    }
    const mayBeIn = this.programs.map(() => false);
    this.states.forEach(({ found }, id) => visited[id] && found.forEach((hint) => (mayBeIn[hint] = true)));
    return mayBeIn;
  }

  /** False if the automaton is full. It reads four parts at once, since each step waits for the one before it. */
  private run(codes: DataView, length: number, visited: Uint8Array): boolean {
    const part = ((length + 15) >> 4) << 2;
    lanes.fill(START);
    for (let at = 0; (at = passPlain(this.plain, codes, part, at)) < part + DEPTH; at += 4) {
      for (let lane = 0; lane < lanes.length; lane++) {
        const word = codes.getInt32(at + lane * part, true);
        lanes[lane] = afterFour(this.plain, lanes[lane]!, word) || this.stepFour(lanes[lane]!, word, visited);
        if (lanes[lane] === 0) return false;
      }
    }
    return true;
  }

  private stepFour(from: number, word: number, visited: Uint8Array): number {
    let state = from;
    for (let shift = 0; shift < 32 && state !== 0; shift += 8) {
      const code = (word >>> shift) & LAST_CODE;
      const edge = state | code;
      state = (this.next[edge] ||= this.grow(state / ROW, code)) * ROW;
      if (this.states[state / ROW]!.found.length === 0) this.plain[edge] = state;
      visited[state / ROW] = 1;
    }
    return state;
  }

  /** The number of the state that follows, or zero if there is no room for it. */
  private grow(from: number, code: number): number {
    const takes = ({ instruction }: Way) =>
      code === LAST_CODE ? instruction.runes.at(-1)! >= code : instruction.matchRune(code);
    const all = [...this.states[from]!.ways, ...this.first]
      .filter(takes)
      .flatMap(({ hint, instruction, depth }) => this.waysFrom(hint, instruction.out, depth + 1));
    const isFound = ({ instruction, depth }: Way) => instruction.op === OP.MATCH || depth === DEPTH;
    const key = all
      .map((way) =>
        isFound(way) ? way.hint : `${way.hint} ${this.programs[way.hint]!.inst.indexOf(way.instruction)} ${way.depth}`,
      )
      .join();
    if (!this.ids.has(key)) {
      if (this.states.length === MAX_STATES) return 0;
      const state = { ways: all.filter((way) => !isFound(way)), found: all.filter(isFound).map(({ hint }) => hint) };
      this.ids.set(key, this.states.push(state) - 1);
    }
    return this.ids.get(key)!;
  }

  private waysFrom(hint: number, start: number, depth: number): Way[] {
    return reachedFrom(this.programs[hint]!, [start]).map((instruction) => ({ hint, instruction, depth }));
  }
}

/** The state in each of the four parts. */
const lanes = new Int32Array(4);

/** Moves the lanes on, and gives where one of them has a step that `plain` lacks. With no call in it, it is far faster. */
function passPlain(plain: Int32Array, codes: DataView, part: number, from: number): number {
  let at = from;
  let a = lanes[0]!;
  let b = lanes[1]!;
  let c = lanes[2]!;
  let d = lanes[3]!;
  for (const end = part + DEPTH; at < end; at += 4) {
    const nextA = afterFour(plain, a, codes.getInt32(at, true));
    const nextB = afterFour(plain, b, codes.getInt32(at + part, true));
    const nextC = afterFour(plain, c, codes.getInt32(at + 2 * part, true));
    const nextD = afterFour(plain, d, codes.getInt32(at + 3 * part, true));
    if (nextA === 0 || nextB === 0 || nextC === 0 || nextD === 0) break;
    a = nextA;
    b = nextB;
    c = nextC;
    d = nextD;
  }
  lanes[0] = a;
  lanes[1] = b;
  lanes[2] = c;
  lanes[3] = d;
  return at;
}

/** Zero leads only to zero. */
const afterFour = (table: Int32Array, state: number, word: number): number => {
  const second = table[table[state | (word & 0xff)]! | ((word >> 8) & 0xff)]!;
  return table[table[second | ((word >> 16) & 0xff)]! | (word >>> 24)]!;
};

const sieves = new LRUCache<string, Sieve>({ max: 100 });

/** The hints must have no lookaround. Upstreams with the same masks share one sieve. */
export function sieveOf(hints: RegExp[]): Sieve {
  const patterns = hints.map(
    ({ source, ignoreCase }) => (ignoreCase ? '(?i)' : '') + source.replace(/\\u([\da-f]{4})/g, '\\x{$1}'),
  );
  const key = JSON.stringify(patterns);
  if (!sieves.has(key)) sieves.set(key, new Sieve(patterns));
  return sieves.get(key)!;
}
