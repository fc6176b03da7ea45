import { Histogram, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { BUCKETS_SECONDS, PhaseHistogram } from './phase-histogram.js';

test("a scrape reads as it would with prom-client's own histogram", async () => {
  const [ours, theirs] = [new Registry(), new Registry()];
  const histogram = new PhaseHistogram();
  ours.registerMetric(histogram);
  const { name, help } = histogram.get();
  const own = new Histogram({ name, help, labelNames: ['phase'], buckets: BUCKETS_SECONDS, registers: [theirs] });
  for (const [at, seconds] of [0, ...BUCKETS_SECONDS, 0.0007, 0.0007, 0.3, 301].entries()) {
    const phase = at % 3 === 0 ? 'check' : 'total';
    histogram.observe(phase, seconds);
    own.observe({ phase }, seconds);
  }
  expect(await ours.metrics()).toBe(await theirs.metrics());
});
