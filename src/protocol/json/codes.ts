/** The most characters that `loadCodes` takes. */
export const MAX_CODES = 16 * 1024;
/** So many zeros follow them, for readers that take several at once. */
const PADDING = 32;
/** It stands for every character from here on. */
export const LAST_CODE = 0xff;

const codes = new Uint8ClampedArray(MAX_CODES + PADDING);
const units = new Uint16Array(MAX_CODES);
const [codeBytes, unitBytes] = [Buffer.from(codes.buffer), Buffer.from(units.buffer)];
const view = new DataView(codes.buffer);
const longWords = new BigInt64Array(codes.buffer);
const WIDE = /[\u0100-\uffff]/;

/** A text as one byte for each character, which can be read four at a time. It is good until the next call. */
export function loadCodes(text: string): DataView {
  if (WIDE.test(text)) codes.set(units.subarray(0, unitBytes.write(text, 'utf16le') / 2));
  else codeBytes.write(text, 'latin1');
  codes.fill(0, text.length, text.length + PADDING);
  return view;
}

/** A place up to `end` before which no loaded code is a control character. It is quick with an image in base64. */
export function plainUntil(end: number): number {
  let word = 0;
  for (; word + 4 <= end >> 3; word += 4) {
    const first = controlsIn(longWords[word]!) | controlsIn(longWords[word + 1]!);
    const second = controlsIn(longWords[word + 2]!) | controlsIn(longWords[word + 3]!);
    // Cut to 64 bits, the whole test runs in registers.
    if (BigInt.asIntN(64, (first | second) & -0x7f7f7f7f7f7f7f80n) !== 0n) break;
  }
  return word * 8;
}

/** Sets the top bit of some byte if any is a control character. */
const controlsIn = (word: bigint) => (word - 0x2020202020202020n) & (word ^ -1n);
