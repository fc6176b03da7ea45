import type { Stats } from '../api/types';
import { counted, DAY, moment, number } from '../ui/format';

const clock = new Intl.DateTimeFormat(undefined, { hour: 'numeric', minute: '2-digit' });
const calendar = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const MIN_ZOOM_MS = 1000;

/** The least of 2, 4, 6, 8, 10, 20, 40… that holds the value, so that half of it is whole too. */
function roundUp(value: number): number {
  const step = 2 * 10 ** Math.max(0, Math.ceil(Math.log10(value)) - 1);
  return Math.max(2, Math.ceil(value / step) * step);
}

export function Chart({
  stats: { bucketMs, data },
  onZoom,
}: {
  stats: Stats;
  onZoom: (since: string, until: string) => void;
}) {
  const total = (field: 'calls' | 'refusals') => data.reduce((sum, bucket) => sum + bucket[field], 0);
  const top = roundUp(Math.max(1, ...data.map(({ calls }) => calls)));
  const height = (count: number) => ({ height: count > 0 ? `max(2px, ${(100 * count) / top}%)` : 0 });
  const labels = bucketMs * data.length > 2 * DAY ? calendar : clock;
  const start = Date.parse(data[0]?.at ?? '') || 0;

  return (
    <div className="card padded stack">
      <dl className="totals">
        <div className="calls">
          <dt>Sent</dt>
          <dd>{number(total('calls') - total('refusals'))}</dd>
        </div>
        <div className="refusals">
          <dt>Refused</dt>
          <dd>{number(total('refusals'))}</dd>
        </div>
      </dl>
      <div
        className="chart"
        role="img"
        aria-label={`${counted(total('calls'), 'call')} over time, ${number(total('refusals'))} refused`}
      >
        <div className="scale">
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{number(mark)}</span>
          ))}
        </div>
        <div className="bars">
          {data.map(({ at, calls, refusals }) => (
            <div
              key={at}
              title={`${moment(at)}\n${number(calls - refusals)} sent, ${number(refusals)} refused`}
              onClick={() => bucketMs >= MIN_ZOOM_MS && onZoom(at, new Date(Date.parse(at) + bucketMs).toISOString())}
            >
              <span className="refusals" style={height(refusals)} />
              <span className="calls" style={height(calls - refusals)} />
            </div>
          ))}
        </div>
        <div className="times">
          {[0, 1, 2, 3].map((third) => (
            <span key={third}>{labels.format(start + (bucketMs * data.length * third) / 3)}</span>
          ))}
        </div>
      </div>
    </div>
  );
}
