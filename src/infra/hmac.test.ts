import fc from 'fast-check';
import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { hmacWith } from './hmac.js';

test("it signs as Node's own does, whatever was signed before", () => {
  const text = fc
    .tuple(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('', 'a', '用', '\ud800'),
      fc.constantFrom(1, 55, 1020, 1024, 1025),
    )
    .map(([start, unit, count]) => start + unit.repeat(count));
  fc.assert(
    fc.property(fc.uint8Array({ minLength: 32, maxLength: 64 }), fc.array(text), (key, texts) => {
      const own = texts.map((each) => createHmac('sha256', key).update(each).digest('base64url'));
      expect(texts.map(hmacWith(Buffer.from(key)))).toEqual(own);
    }),
    { seed: 35, numRuns: 200 },
  );
});
