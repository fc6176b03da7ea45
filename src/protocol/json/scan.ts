const codeOf = (char: string) => char.charCodeAt(0);

export const QUOTE = codeOf('"');
export const BACKSLASH = codeOf('\\');
const SPACE = codeOf(' ');
const COLON = codeOf(':');
export const COMMA = codeOf(',');
const CLOSING_BRACE = codeOf('}');
export const UNICODE_ESCAPE_LENGTH = 6;

export const opens = (code: number) => code === 0x7b || code === 0x5b;
export const closes = (code: number) => code === 0x7d || code === 0x5d;
export const startsNumber = (code: number) => code === 0x2d || (code >= 0x30 && code <= 0x39);

/** The index after the string that opens at `start`, or `limit` if it does not close before that. */
export function endOfString(text: string, start: number, limit = text.length): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1 && quote < limit; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return limit;
}

/**
 * Whether the string between `start` and `end` is a key with an escape. It looks at nothing else:
 * V8 may move a search of the whole text into the caller's loop, which makes that quadratic.
 */
export function isEscapedKey(text: string, start: number, end: number): boolean {
  let next = end;
  while (text.charCodeAt(next) <= SPACE) next++;
  if (text.charCodeAt(next) !== COLON) return false;
  for (let at = start; at < end; at++) if (text.charCodeAt(at) === BACKSLASH) return true;
  return false;
}

export function endOfNumber(text: string, start: number): number {
  let end = start + 1;
  while (end < text.length && '0123456789.eE+-'.includes(text[end] as string)) end++;
  return end;
}

/** The members of a valid JSON object, each as the exact text it was written in. */
export function memberTexts(text: string): Map<string, string> {
  return new Map([...memberSpans(text)].map(([key, [start, end]]) => [key, text.slice(start, end).trim()]));
}

/** Where the value of each member stands, with the white space around it. */
export function memberSpans(text: string): Map<string, [start: number, end: number]> {
  const members = new Map<string, [number, number]>();
  let depth = 0;
  let key: string | undefined;
  let valueStart = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      const end = endOfString(text, at);
      key ??= stringAt(text, at, end);
      at = end - 1;
    } else if (depth === 1 && code === COLON) {
      valueStart = at + 1;
    } else if (depth === 1 && (code === COMMA || code === CLOSING_BRACE)) {
      if (key !== undefined) members.set(key, [valueStart, at]);
      key = undefined;
    } else if (opens(code)) {
      depth++;
    } else if (closes(code)) {
      depth--;
    }
  }
  return members;
}

export function stringAt(text: string, start: number, end: number): string {
  const written = text.slice(start + 1, end - 1);
  return written.includes('\\') ? (JSON.parse(`"${written}"`) as string) : written;
}
