import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_CODES } from './codes.js';
import { parseLarge } from './large.js';
import { endOfValidString } from './long-string.js';

function run(steps) {
  for (let pauses = 0; ; pauses++) {
    const { done, value } = steps.next();
    if (done) return { value, pauses };
  }
}

function accepts(parse) {
  try {
    return Boolean([parse()]);
  } catch {
    return false;
  }
}

const readsAsPayload = (text) => accepts(() => run(parseLarge(text, { maxDepth: 9, isPayload: () => true })));

test('every character is judged as JSON.parse judges it, alone and in an escape, wherever it stands in a word', () => {
  const codes = [...Array(0x100).keys(), 0x100, 0x11f, 0x122, 0x15c, 0x16e, 0x2028, 0xd800, 0xffff];
  for (const character of codes.map((code) => String.fromCharCode(code))) {
    for (const spelt of [character, `\\${character}`, `\\u${character}000`, `\\u000${character}`]) {
      for (let place = 0; place < 34; place++) {
        const text = `"${'!]# [\xa2\xdc\x7f'.repeat(5).slice(0, place)}${spelt}${'rest'.repeat(9)}"`;
        let end;
        accepts(() => (end = run(endOfValidString(text, 0)).value));
        expect(end === text.length, JSON.stringify(text)).toBe(accepts(() => JSON.parse(text)));
      }
    }
  }
});

test('an unread member with long strings is refused exactly when JSON.parse refuses it', () => {
  const sound = fc.constantFrom('a', 'é', '用', '\\\\', '\\"', '\\n', '\\u00e9');
  const unit = fc.oneof({ arbitrary: sound, weight: 12 }, fc.constantFrom('\\', '"', '\n', '\\u12', '\\x'));
  const string = fc
    .tuple(fc.constantFrom(8192, MAX_CODES, 2 * MAX_CODES), fc.nat(24), fc.array(unit, { maxLength: 6 }))
    .map(([length, short, units]) => `"${'x'.repeat(length - short)}${units.join('')}"`);
  const shapes = [
    (a, b) => `[1,${a},${b}]`,
    (a, b) => `{"n":1,${a}:${b}}`,
    (a, b) => `{"n":1,${a}:[${b}],"m":2}`,
    (a, b) => `{"n":01,${a}:[${b}]}`,
    (a, b) => `[${a} ${b}]`,
    (a, b) => `[tru,${a},${b}]`,
    (a, b) => `[${a},${b}1]`,
    (a, b) => `[${a},${b},]`,
  ];
  fc.assert(
    fc.property(fc.constantFrom(...shapes), string, string, (shape, a, b) => {
      const text = `{"content":${shape(a, b)}}`;
      expect(readsAsPayload(text)).toBe(accepts(() => JSON.parse(text)));
    }),
    { seed: 35, numRuns: 2000 },
  );
});

test('one long string is checked in steps', () => {
  const text = `{"content":["${'\\"'.repeat(500_000)}"]}`;
  expect(run(parseLarge(text, { maxDepth: 9, isPayload: () => true })).pauses).toBeGreaterThan(50);
});
