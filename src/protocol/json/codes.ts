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
const WIDE = /[\u0100-\uffff]/;

/** A text as one byte for each character, which can be read four at a time. It is good until the next call. */
export function loadCodes(text: string): DataView {
  if (WIDE.test(text)) codes.set(units.subarray(0, unitBytes.write(text, 'utf16le') / 2));
  else codeBytes.write(text, 'latin1');
  codes.fill(0, text.length, text.length + PADDING);
  return view;
}
