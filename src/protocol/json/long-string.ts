import { loadCodes, MAX_CODES, plainUntil } from './codes.js';
import { notJson } from './json.js';
import { BACKSLASH, QUOTE, UNICODE_ESCAPE_LENGTH } from './scan.js';

const among = (characters: string) =>
  Uint8Array.from({ length: 256 }, (_, code) => Number(characters.includes(String.fromCharCode(code))));

const ESCAPED = among('"\\/bfnrt');
const HEX = among('0123456789abcdefABCDEF');
const LETTER_U = 0x75;
const TOP_BITS = 0x80808080 | 0;

/**
 * The index after the string that opens at `start`. Throws if JSON.parse would, which takes up to three times as long
 * together with finding the end, can't pause, and leaves a copy to collect.
 */
export function* endOfValidString(text: string, start: number): Generator<void, number, void> {
  for (let at = start + 1; at < text.length; yield) {
    const step = text.slice(at, at + MAX_CODES);
    // An escape that the step may have cut is left for the next.
    const length = Math.min(step.length, MAX_CODES - UNICODE_ESCAPE_LENGTH);
    const codes = loadCodes(step);
    const special = Math.min(length, indexIn(step, '"'), indexIn(step, '\\'));
    const passed = validUntil(codes, plainUntil(special), length);
    at += passed;
    if (passed >= length) continue;
    if (text.charCodeAt(at) === QUOTE) return at + 1;
    break;
  }
  throw notJson();
}

function indexIn(text: string, character: string): number {
  const index = text.indexOf(character);
  return index === -1 ? text.length : index;
}

/** Where the first code stands that can't go on a string, or a place from `length` on that is inside no escape. */
function validUntil(codes: DataView, from: number, length: number): number {
  let at = from;
  while (at < length) {
    const first = specialsIn(codes.getInt32(at, true));
    if (first !== 0) at += lowestByteOf(first);
    else {
      const second = specialsIn(codes.getInt32(at + 4, true));
      at += second === 0 ? 8 : 4 + lowestByteOf(second);
      if (second === 0) continue;
    }
    if (codes.getUint8(at) !== BACKSLASH) break;
    if (ESCAPED[codes.getUint8(at + 1)] === 1) at += 2;
    else if (isUnicodeEscape(codes, at)) at += UNICODE_ESCAPE_LENGTH;
    else break;
  }
  return at;
}

/**
 * Sets the top bit of the lowest byte that is a control character, a quote or a backslash, and of none below it.
 * Flipping one bit puts the quote right after the control characters.
 */
const specialsIn = (word: number) =>
  (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & TOP_BITS;

const lowestByteOf = (bits: number) => (31 - Math.clz32(bits & -bits)) >> 3;

function isUnicodeEscape(codes: DataView, at: number): boolean {
  for (let digit = 2; digit < UNICODE_ESCAPE_LENGTH; digit++) if (HEX[codes.getUint8(at + digit)] !== 1) return false;
  return codes.getUint8(at + 1) === LETTER_U;
}
