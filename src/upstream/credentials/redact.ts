import { memo } from '../../infra/memo.js';
import { isPlainSetting, merged, REDACTED } from '../../protocol/credentials/recognise.js';
import { type JsonObject, parseJson, stringifyJson } from '../../protocol/json/json.js';
import type { Span, Steps } from '../../protocol/json/outline.js';
import { endOfNumber, endOfString, QUOTE, startsNumber, stringAt } from '../../protocol/json/scan.js';
import { Splicer } from '../../protocol/json/splicer.js';
import { beforeDecoding, decoded, ENCODINGS, mayEscapeLetters } from './escapes.js';
import { formsOf, piecesOf } from './forms.js';

/** How many encodings, one inside the other, are looked through in a string. */
const MAX_LAYERS = 5;
/** A shorter credential turns up by chance in other words, in an image's base64 and among numbers. */
const DISTINCT_LENGTH = 6;
const STEP_LENGTH = 16 * 1024;
const MATCHES_A_STEP = 2000;

/** A password that is one of MCP's own words must not make a message unreadable. */
const PROTOCOL_WORDS = new Set(
  `code message data content contents structuredContent isError resultType complete type text image audio resource
  resource_link blob mimeType name description messages role user assistant completion values total progress level
  logger method params`.split(/\s+/),
);

const longestRunIn = (form: string) => form.split(/[^A-Za-z\d]+/).reduce((a, b) => (b.length > a.length ? b : a));

/** Finds a set of credentials in a text, however they are escaped there. */
export class Redactor {
  private readonly forms: string[];
  /** Letters and digits of each form. Encoders leave those alone, so a plain search rules most texts out. */
  private readonly anchors: string[];

  constructor(pieces: string[]) {
    this.forms = formsOf(pieces);
    const runs = [...new Set(this.forms.map(longestRunIn))];
    this.anchors = runs.filter((run) => !runs.some((other) => other !== run && run.includes(other)));
  }

  /** Quick, and never false for a text that holds one. */
  mayBeIn(text: string): boolean {
    for (const anchor of this.anchors) if (text.includes(anchor)) return true;
    return this.anchors.length > 0 && mayEscapeLetters(text);
  }

  text(text: string): string {
    return atOnce(this.textInSteps(text));
  }

  /** A copy without the credentials, or the same object if none is in it. */
  object(object: JsonObject): JsonObject {
    const text = stringifyJson(object);
    const clean = this.mayBeIn(text) ? atOnce(this.jsonInSteps(text)) : text;
    return clean === text ? object : (parseJson(clean) as JsonObject);
  }

  /** Of a JSON text, only the strings and numbers that hold a credential are written anew. */
  *jsonInSteps(json: string): Steps<string> {
    const clean = new Splicer(json);
    for (let at = 0, pauseAt = STEP_LENGTH; at < json.length;) {
      const code = json.charCodeAt(at);
      const end = code === QUOTE ? endOfString(json, at) : startsNumber(code) ? endOfNumber(json, at) : at + 1;
      if (code === QUOTE && this.mayBeIn(json.slice(at, end))) {
        const value = stringAt(json, at, end);
        const redacted = PROTOCOL_WORDS.has(value) ? value : yield* this.textInSteps(value);
        if (redacted !== value) clean.replace(at, end, JSON.stringify(redacted));
      } else if (code !== QUOTE && end - at >= DISTINCT_LENGTH && this.forms.includes(json.slice(at, end))) {
        clean.replace(at, end, `"${REDACTED}"`);
      }
      if ((at = end) < pauseAt) continue;
      pauseAt = at + STEP_LENGTH;
      yield;
    }
    return clean.text();
  }

  private *textInSteps(text: string): Steps<string> {
    const clean = new Splicer(text);
    for (const { start, end } of yield* this.find(text, MAX_LAYERS)) clean.replace(start, end, REDACTED);
    return clean.text();
  }

  private *find(text: string, layers: number): Steps<Span[]> {
    if (!this.mayBeIn(text)) return [];
    let ranges = yield* this.findAsWritten(text);
    for (const encoding of layers > 0 ? ENCODINGS : []) {
      const inner = yield* decoded(text, encoding);
      const found = inner.length < text.length ? yield* this.find(inner, layers - 1) : [];
      if (found.length > 0) ranges = ranges.concat(yield* beforeDecoding(found, text, encoding));
    }
    return merged(ranges);
  }

  private *findAsWritten(text: string): Steps<Span[]> {
    const ranges: Span[] = [];
    for (const form of this.forms) {
      // In a URL's query a space may be written as +.
      const spaced = (each: string) => (form.includes(' ') ? each.replaceAll('+', ' ') : each);
      const [within, sought] = [spaced(text), spaced(form)];
      for (let start = within.indexOf(sought); start !== -1; start = within.indexOf(sought, start + sought.length)) {
        const end = start + sought.length;
        const isInAWord = form.length < DISTINCT_LENGTH && /[A-Za-z\d]/.test(text.charAt(start - 1) + text.charAt(end));
        if (!isInAWord && ranges.push({ start, end }) % MATCHES_A_STEP === 0) yield;
      }
      if (text.length > STEP_LENGTH) yield;
    }
    return ranges;
  }
}

function atOnce<T>(steps: Steps<T>): T {
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

/** Made once for each list, so whoever keeps a list's identity pays once. */
export const redactorOf = memo((credentials: string[]) => new Redactor(credentials.flatMap(piecesOf)));

/** For contracts. A password that is a mere word, such as `postgres`, must not rename the tools that are called after it. */
export const contractRedactorOf = memo(
  (credentials: string[]) => new Redactor(credentials.flatMap(piecesOf).filter((piece) => !isPlainSetting(piece))),
);
