import type { MetricObjectWithValues, MetricType, MetricValueWithName } from 'prom-client';

/**
 * A histogram of seconds with one label, for prom-client's registry.
 * Its own Histogram checks and hashes the labels of every observation, and a call makes four.
 */
export class Timings {
  private readonly series = new Map<string, { counts: Float64Array; sum: number }>();

  constructor(
    readonly name: string,
    private readonly help: string,
    private readonly label: string,
    private readonly bounds: number[],
  ) {}

  observe(labelValue: string, seconds: number): void {
    let series = this.series.get(labelValue);
    if (!series) this.series.set(labelValue, (series = { counts: new Float64Array(this.bounds.length + 1), sum: 0 }));
    let bucket = 0;
    while (bucket < this.bounds.length && seconds > this.bounds[bucket]!) bucket++;
    series.counts[bucket]!++;
    series.sum += seconds;
  }

  get(): MetricObjectWithValues<MetricValueWithName<string>> {
    const { name, help } = this;
    const values = [...this.series].flatMap(([labelValue, { counts, sum }]) => {
      const labels = { [this.label]: labelValue };
      let count = 0;
      const buckets = [...this.bounds, '+Inf'].map((le, bucket) => ({
        metricName: `${name}_bucket`,
        labels: { le, ...labels },
        value: (count += counts[bucket]!),
      }));
      return [
        ...buckets,
        { metricName: `${name}_sum`, labels, value: sum },
        { metricName: `${name}_count`, labels, value: count },
      ];
    });
    return { name, help, type: 'histogram' as unknown as MetricType, aggregator: 'sum', values, collect() {} };
  }
}
