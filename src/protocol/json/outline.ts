import { notJson, tooDeep } from './json.js';
import { endOfValidString } from './long-string.js';
import { closes, COMMA, endOfString, opens, QUOTE } from './scan.js';

/** Long work that pauses at each `yield`, so that whoever runs it can do other things in between. */
export type Steps<T> = Generator<void, T, void>;

/** A run of this many characters takes a millisecond or two to parse, at worst. */
const RUN_LENGTH = 8 * 1024;
const STEP_LENGTH = 64 * 1024;

/** A large array or object, cut at commas into parts that can each be parsed alone. */
export interface Outline extends Span {
  /** The whole text that it stands in. */
  source: string;
  isArray: boolean;
  parts: Part[];
  /** Where long strings of the source end, by where they start. */
  longStrings: ReadonlyMap<number, number>;
  /** It is known to be JSON. */
  isChecked: boolean;
}

export interface Span {
  start: number;
  end: number;
}

/** A run of small members, or one member whose value is the large `child`. */
export interface Part extends Span {
  child: Outline | undefined;
  /** A long string in it, which is known to be valid. */
  longString?: Span;
}

/** An array or object that the scan is inside. */
class Open {
  start = 0;
  runStart = 0;
  memberStart = 0;
  parts: Part[] | undefined;
  child: Outline | undefined;
  longString: Span | undefined;

  begin(at: number): void {
    this.start = at;
    this.runStart = this.memberStart = at + 1;
    this.parts = this.child = this.longString = undefined;
  }

  endPart(end: number): void {
    (this.parts ??= []).push({ start: this.runStart, end, child: this.child, longString: this.longString });
    this.runStart = end + 1;
    this.child = this.longString = undefined;
  }

  adopt(child: Outline): void {
    if (this.child) throw notJson();
    // It is the child's key, and so not in the run before it.
    this.longString = undefined;
    if (this.memberStart > this.runStart) this.endPart(this.memberStart - 1);
    this.child = child;
  }
}

/** Looks only at brackets, commas, quotes and long strings. The rest is judged when each part is parsed. */
class Scan {
  values = 0;
  private root: Outline | undefined;
  private depth = 0;
  private readonly longStrings = new Map<number, number>();
  /** One for each level, used again and again, so that a million small objects cost no memory. */
  private readonly levels: Open[] = [];

  constructor(
    private readonly text: string,
    private at: number,
    private readonly maxDepth: number,
  ) {}

  *run(): Steps<Outline> {
    for (; ; yield) {
      const start = this.advance();
      if (this.root) return this.root;
      if (start === undefined) continue;
      const end = (this.at = yield* endOfValidString(this.text, start));
      this.longStrings.set(start, end);
      this.levels[this.depth - 1]!.longString = { start, end };
    }
  }

  /** It stops early at a long string, and gives where that starts. */
  private advance(): number | undefined {
    const { text, levels } = this;
    const until = Math.min(this.at + STEP_LENGTH, text.length);
    let { at } = this;
    if (at >= until) throw notJson();
    for (; at < until && !this.root; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) {
        const end = endOfString(text, at, at + RUN_LENGTH);
        if (end - at === RUN_LENGTH) return at;
        at = end - 1;
      } else if (code === COMMA) {
        const open = levels[this.depth - 1]!;
        if (open.child || at - open.runStart >= RUN_LENGTH) open.endPart(at);
        open.memberStart = at + 1;
        this.values++;
      } else if (opens(code)) {
        if (this.depth === this.maxDepth) throw tooDeep(this.maxDepth);
        (levels[this.depth++] ??= new Open()).begin(at);
        this.values++;
      } else if (closes(code)) {
        const open = levels[--this.depth]!;
        if (at - open.start >= RUN_LENGTH || this.depth === 0) this.close(open, at);
      }
    }
    this.at = at;
    return undefined;
  }

  private close(open: Open, at: number): void {
    const { text: source, longStrings } = this;
    const isArray = source[open.start] === '[';
    if (source[at] !== (isArray ? ']' : '}')) throw notJson();
    open.endPart(at);
    const outline = {
      source,
      start: open.start,
      end: at + 1,
      isArray,
      parts: open.parts!,
      longStrings,
      isChecked: false,
    };
    if (this.depth > 0) this.levels[this.depth - 1]!.adopt(outline);
    else this.root = outline;
  }
}

const NOT_SPACE = /[^ \t\r\n]/;

/** The outline of a text, unless that is no array or object, and about how many values it holds. Throws a JsonError. */
export function* scanOutline(text: string, maxDepth: number): Steps<{ root?: Outline; values: number }> {
  const start = text.search(NOT_SPACE);
  if (!opens(text.charCodeAt(start))) return { values: 1 };
  const scan = new Scan(text, start, maxDepth);
  const root = yield* scan.run();
  if (NOT_SPACE.test(text.slice(root.end))) throw notJson();
  return { root, values: scan.values };
}

export const enclose = ({ isArray }: Outline, members: string) => (isArray ? `[${members}]` : `{${members}}`);

/** A part as a JSON text of its own, with `[]` in the place of its child. */
export function textOfPart(outline: Outline, { start, end, child }: Part): string {
  const { source, parts } = outline;
  if (parts.length === 1 && !child) return source.slice(outline.start, outline.end);
  const members = child
    ? `${source.slice(start, child.start)}[]${source.slice(child.end, end)}`
    : source.slice(start, end);
  // Enclosed, the nothing between two commas would pass.
  if (parts.length > 1 && !NOT_SPACE.test(members)) throw notJson();
  return enclose(outline, members);
}

/** A text that is JSON just if the part's is, and may be far shorter. */
export function skeletonOfPart(outline: Outline, part: Part): string {
  const { start, end, child, longString } = part;
  if (child || !longString) return textOfPart(outline, part);
  const { source } = outline;
  return enclose(outline, `${source.slice(start, longString.start)}""${source.slice(longString.end, end)}`);
}
