import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeText } from './decode.js';
import { Encoded } from './encoded.js';

const LONG = 'x'.repeat(40_000);

function received(bytes, cuts = []) {
  const edges = [0, ...new Set(cuts.map((cut) => 1 + (cut % (bytes.length - 1))).sort((a, b) => a - b)), bytes.length];
  const chunks = edges.slice(1).map((end, at) => bytes.subarray(edges[at], end));
  const source = decodeText(chunks);
  return { source, encoded: Encoded.of(source, chunks, bytes.length) };
}

test('the bytes of a stretch are those of its text, wherever the chunks were cut', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '用', '😀'), maxLength: 8 });
  const cuts = fc.array(fc.oneof(fc.nat(60), fc.integer({ min: LONG.length, max: LONG.length + 120 })));
  fc.assert(
    fc.property(text, text, text, cuts, (before, inner, after, cuts) => {
      const wanted = inner + LONG + inner;
      const { source, encoded } = received(Buffer.from(before + wanted + after), cuts);
      const bytes = encoded.bytesOf({ source, start: before.length, end: before.length + wanted.length });
      expect(Buffer.concat(bytes).equals(Buffer.from(wanted))).toBe(true);
    }),
    { seed: 7 },
  );
});

test('it has no bytes for another text, or behind a byte order mark', () => {
  expect(
    received(Buffer.from(LONG)).encoded.bytesOf({ source: `y${LONG.slice(1)}`, start: 0, end: 9 }),
  ).toBeUndefined();
  expect(received(Buffer.from(`\ufeff${LONG}`)).encoded).toBeUndefined();
});
