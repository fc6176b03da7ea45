import fc from 'fast-check';
import { Histogram, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { Timings } from './timings.js';

const buckets = [0.001, 0.5, 30];
const seconds = fc.oneof(fc.constantFrom(...buckets), fc.double({ min: 0, max: 60, noNaN: true }));

test("a scrape reads the same as that of prom-client's own histogram", async () => {
  const property = fc.asyncProperty(fc.array(fc.tuple(fc.constantFrom('check', 'total'), seconds)), async (seen) => {
    const [ours, theirs] = [new Registry(), new Registry()];
    const timings = new Timings('took', 'Help.', 'phase', buckets);
    ours.registerMetric(timings);
    const histogram = new Histogram({
      name: 'took',
      help: 'Help.',
      labelNames: ['phase'],
      buckets,
      registers: [theirs],
    });
    for (const [phase, value] of seen) {
      timings.observe(phase, value);
      histogram.observe({ phase }, value);
    }
    expect(await ours.metrics()).toBe(await theirs.metrics());
  });
  await fc.assert(property, { seed: 1 });
});
