export const BUCKETS_SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300];

const BOUNDS = [...BUCKETS_SECONDS, '+Inf'];

/** A metric for prom-client's registry. Its own histogram spells out labels and bounds for each value: 2% of a gateway's time. */
export class PhaseHistogram {
  readonly name = 'pinfold_call_phase_seconds';
  private readonly phases = new Map<string, { counts: number[]; sum: number }>();

  observe(phase: string, seconds: number): void {
    let tally = this.phases.get(phase);
    if (!tally) this.phases.set(phase, (tally = { counts: BOUNDS.map(() => 0), sum: 0 }));
    let bucket = 0;
    while (bucket < BUCKETS_SECONDS.length && seconds > BUCKETS_SECONDS[bucket]!) bucket++;
    tally.counts[bucket]!++;
    tally.sum += seconds;
  }

  get() {
    const { name } = this;
    const values = [...this.phases].flatMap(([phase, { counts, sum }]) => {
      let count = 0;
      const series = (suffix: string, value: number, labels = {}) => ({
        metricName: `${name}_${suffix}`,
        labels: { ...labels, phase },
        value,
      });
      const buckets = BOUNDS.map((le, at) => series('bucket', (count += counts[at]!), { le }));
      return [...buckets, series('sum', sum), series('count', count)];
    });
    return { name, help: 'Time spent in each phase of a tool call.', type: 'histogram', values };
  }
}
