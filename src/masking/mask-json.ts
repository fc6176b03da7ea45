import { isUtf8 } from 'node:buffer';
import type { JsonEdit } from '../protocol/json/json-edit.js';
import type { Steps } from '../protocol/json/outline.js';
import { closes, endOfNumber, opens, QUOTE, startsNumber, stringAt } from '../protocol/json/scan.js';
import { Splicer } from '../protocol/json/splicer.js';
import { StringEdit } from '../protocol/json/string-edit.js';
import { matchAt } from './finders/finder.js';
import { Hints } from './hints.js';
import { maskText, type NamedFinder, type Tally } from './mask-text.js';

const words = (text: string) => new Set(text.split(/\s+/));

/** The members of a message whose shape MCP defines. Any other, such as `structuredContent`, is the server's own data. */
const DEFINED = words(`content contents messages description completion inputRequests message code progress total level
  logger resultType requestState ttlMs cacheScope requestedSchema mode systemPrompt maxTokens temperature includeContext`);
/** In those, the members that hold one of MCP's words, or bytes that are no text. */
const NOT_WORDS =
  words(`type mimeType role audience lastModified data level resultType requestState cacheScope method mode
  format includeContext`);

const BEFORE_COLON = /\s*:/y;
const STEP_LENGTH = 16 * 1024;
/** A shorter string is decoded sooner than its excerpts are found. */
const LONG_STRING = 1024;

/**
 * Masks the JSON text of a result, an error, or the params of a notification or a question. Only the matches
 * are written anew. Only what stands near a hint is decoded.
 */
export function* maskJson(edit: JsonEdit, finders: NamedFinder[], tally: Tally): Steps<void> {
  const { json } = edit;
  const hints = yield* Hints.in(json, finders);
  const maskWith = (hinted: NamedFinder[] | undefined, text: string, masked: Splicer | StringEdit, name?: string) =>
    maskText(text, masked, hinted ?? finders, tally, { name, layers: hinted && 0 });

  const place = new Place(json);
  for (let at = 0, end: number, pauseAt = STEP_LENGTH; hints.nearest < Infinity && at < json.length; at = end) {
    if (at > pauseAt) {
      pauseAt = at + STEP_LENGTH;
      yield;
    }
    const code = json.charCodeAt(at);
    end = code === QUOTE ? edit.endOfString(at) : startsNumber(code) ? endOfNumber(json, at) : at + 1;
    if (opens(code)) place.enter();
    else if (closes(code)) place.leave();
    if (code !== QUOTE && !startsNumber(code)) continue;
    const isKey = code === QUOTE && matchAt(BEFORE_COLON, json, end) !== null;
    if (isKey) place.setKey(at, end);
    if (isKey && hints.nearest < at) yield* hints.passTo(at);
    if (hints.nearest >= end) continue;

    const { key, isData } = place;
    const hinted = hints.findersBefore(end);
    if (isKey ? place.isInData : isData && code !== QUOTE) {
      const value = isKey ? key : json.slice(at, end);
      const masked = new Splicer(value);
      yield* maskWith(hinted, value, masked, isKey ? undefined : key);
      const shown = masked.text();
      if (shown !== value) {
        tally.changesShape = true;
        edit.replace(at, end, JSON.stringify(isKey ? place.unique(shown) : shown));
      }
    } else if (!isKey && code === QUOTE && (isData || !NOT_WORDS.has(key))) {
      const whole = { start: at + 1, end: end - 1 };
      const spans = hinted && end - at > LONG_STRING ? yield* hints.excerptsOf(whole, hinted) : [whole];
      const string = yield* StringEdit.open(edit, spans);
      if (key === 'blob' && !isData) yield* maskBlob(string, finders, tally);
      else yield* maskWith(hinted, string.value, string, spans[0] === whole ? key : undefined);
    }
    // A hint in a key, such as `password`, is about its value too, and about each item of that.
    if (hints.nearest >= place.keyEnd) yield* hints.passTo(end);
  }
}

/** Where in a message the scan is. */
class Place {
  private depth = 0;
  /** By depth, where the last key stands. An array's items have the key of their array. */
  private readonly keyStarts = [0];
  private readonly keyEnds = [0];
  private readonly maskedKeys: (Map<string, number> | undefined)[] = [];
  /** The depth of the key whose value is the server's own data. */
  private dataDepth = Infinity;

  constructor(private readonly json: string) {}

  enter(): void {
    const { keyStarts, keyEnds } = this;
    const depth = ++this.depth;
    keyStarts[depth] = keyStarts[depth - 1]!;
    keyEnds[depth] = keyEnds[depth - 1]!;
    this.maskedKeys[depth] = undefined;
  }

  leave(): void {
    if (--this.depth < this.dataDepth) this.dataDepth = Infinity;
  }

  setKey(start: number, end: number): void {
    const { depth } = this;
    this.keyStarts[depth] = start;
    this.keyEnds[depth] = end;
    if (!this.isInData)
      this.dataDepth = (depth === 1 ? !DEFINED.has(this.key) : this.key === '_meta') ? depth : Infinity;
  }

  get key(): string {
    return stringAt(this.json, this.keyStarts[this.depth]!, this.keyEnd);
  }

  get keyEnd(): number {
    return this.keyEnds[this.depth]!;
  }

  get isData(): boolean {
    return this.depth >= this.dataDepth;
  }

  get isInData(): boolean {
    return this.depth > this.dataDepth;
  }

  /** Two keys that both became `[email]` would lose a value. */
  unique(key: string): string {
    const taken = (this.maskedKeys[this.depth] ??= new Map());
    const count = (taken.get(key) ?? 0) + 1;
    taken.set(key, count);
    return count === 1 ? key : `${key} ${count}`;
  }
}

/** Servers send text files as blobs too. */
function* maskBlob(base64: StringEdit, finders: NamedFinder[], tally: Tally): Steps<void> {
  const bytes = Buffer.from(base64.value, 'base64');
  if (!isUtf8(bytes) || bytes.toString('latin1', 0, 5) === '%PDF-') return;
  yield;
  const text = bytes.toString();
  const masked = new Splicer(text);
  yield* maskText(text, masked, finders, tally);
  const shown = masked.text();
  if (shown !== text) base64.replace(0, base64.value.length, Buffer.from(shown).toString('base64'));
}
