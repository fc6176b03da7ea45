import type { Span, Steps } from '../../protocol/json/outline.js';
import { Splicer } from '../../protocol/json/splicer.js';

/** A way to write characters as others. */
export interface Encoding {
  escape: RegExp;
  decode(escape: string): string;
}

const JSON_STRING: Encoding = {
  escape: /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g,
  decode: (escape) => JSON.parse(`"${escape}"`) as string,
};

const PERCENT: Encoding = {
  escape: /%[0-7][\da-f]|%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}|%f[0-4](?:%[89ab][\da-f]){3}/gi,
  decode: (escape) => Buffer.from(escape.replaceAll('%', ''), 'hex').toString(),
};

export const ENCODINGS = [JSON_STRING, PERCENT];

const ESCAPES_A_STEP = 2000;

/** The code of a letter or a digit, or of the `\` or `%` that may begin the escape of one. */
const CODE = '(?:25|3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[cC])';
const JSON_ESCAPED_LETTER = new RegExp(`\\\\u00${CODE}`);
const PERCENT_ESCAPED_LETTER = new RegExp(`%${CODE}`);

/** If not, every run of ASCII letters and digits stands in the text as it is, under however many encodings. */
export function mayEscapeLetters(text: string): boolean {
  // A search for one character is many times faster than either pattern.
  return (
    (text.includes('\\') && JSON_ESCAPED_LETTER.test(text)) || (text.includes('%') && PERCENT_ESCAPED_LETTER.test(text))
  );
}

/** Takes one layer of an encoding off. */
export function* decoded(text: string, encoding: Encoding): Steps<string> {
  const copy = new Splicer(text);
  let count = 0;
  for (const { 0: escape, index } of text.matchAll(encoding.escape)) {
    copy.replace(index, index + escape.length, encoding.decode(escape));
    if (++count % ESCAPES_A_STEP === 0) yield;
  }
  return copy.text();
}

/** Where ranges of the decoded text, which are in order and apart, stand in `text`. */
export function* beforeDecoding(ranges: Span[], text: string, encoding: Encoding): Steps<Span[]> {
  const offsets = ranges.flatMap(({ start, end }) => [start, end]);
  let [next, shift, count] = [0, 0, 0];
  for (const { 0: escape, index } of text.matchAll(encoding.escape)) {
    while (next < offsets.length && offsets[next]! + shift <= index) offsets[next++]! += shift;
    shift += escape.length - encoding.decode(escape).length;
    if (++count % ESCAPES_A_STEP === 0) yield;
  }
  while (next < offsets.length) offsets[next++]! += shift;
  return ranges.map((_, at) => ({ start: offsets[2 * at]!, end: offsets[2 * at + 1]! }));
}
