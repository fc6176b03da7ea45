import type { JsonEdit } from './json-edit.js';
import type { Span, Steps } from './outline.js';
import { BACKSLASH, UNICODE_ESCAPE_LENGTH } from './scan.js';

/** Finding a place in the spelling reads half a piece, on average. */
const PIECE_LENGTH = 2048;
const PIECES_A_STEP = 64;

interface Place {
  written: number;
  decoded: number;
}

/** Edits one string of a JSON text by places in its value. The rest of it keeps its spelling, and is not written anew. */
export class StringEdit {
  private place: Place;
  private nextPiece = 1;

  private constructor(
    private readonly edit: JsonEdit,
    readonly value: string,
    /** Where each piece begins. */
    private readonly pieces: Place[],
  ) {
    this.place = pieces[0]!;
  }

  /**
   * `spans` are in order and between the quotes, and cut no escape. Its value is theirs, with a line break between
   * two, which no edit may touch.
   */
  static *open(edit: JsonEdit, spans: Span[]): Steps<StringEdit> {
    const { json } = edit;
    const values: string[] = [];
    const pieces: Place[] = [];
    let decoded = 0;
    for (const { start, end } of spans) {
      let written = start;
      do {
        const cut = written + PIECE_LENGTH < end ? cutNear(json, written, written + PIECE_LENGTH) : end;
        const spelling = json.slice(written, cut);
        const value = spelling.includes('\\') ? (JSON.parse(`"${spelling}"`) as string) : spelling;
        values.push(value);
        if (pieces.push({ written, decoded }) % PIECES_A_STEP === 0) yield;
        written = cut;
        decoded += value.length;
      } while (written < end);
      values.push('\n');
      decoded++;
    }
    values.pop();
    return new StringEdit(edit, values.join(''), pieces);
  }

  /** Each part must start after the one before. */
  replace(start: number, end: number, replacement: string): void {
    this.edit.replace(this.advanceTo(start), this.advanceTo(end), JSON.stringify(replacement).slice(1, -1));
  }

  private advanceTo(target: number): number {
    const { pieces } = this;
    const { json } = this.edit;
    while ((pieces[this.nextPiece]?.decoded ?? Infinity) <= target) this.place = pieces[this.nextPiece++]!;
    let { written, decoded } = this.place;
    for (; decoded < target; decoded++) {
      if (json.charCodeAt(written) !== BACKSLASH) written++;
      else written += json[written + 1] === 'u' ? UNICODE_ESCAPE_LENGTH : 2;
    }
    this.place = { written, decoded };
    return written;
  }
}

/** A place at or just before `at` that is inside no escape. Nor is `from`. */
function cutNear(json: string, from: number, at: number): number {
  for (let last = at - 1; last > at - UNICODE_ESCAPE_LENGTH; last--) {
    if (json.charCodeAt(last) !== BACKSLASH) continue;
    let first = last;
    while (first > from && json.charCodeAt(first - 1) === BACKSLASH) first--;
    return (last - first) % 2 === 0 ? last : last + 1;
  }
  return at;
}
