import type { QueryValues } from '../api/client';
import { DAY, HOUR, isTime } from '../ui/format';

/** Each period's length, and a number of bars that divides it into round steps. */
export const PERIODS = new Map([
  ['1h', { label: 'Hour', ms: HOUR, buckets: 60 }],
  ['24h', { label: 'Day', ms: DAY, buckets: 48 }],
  ['7d', { label: 'Week', ms: 7 * DAY, buckets: 56 }],
  ['30d', { label: 'Month', ms: 30 * DAY, buckets: 60 }],
  ['1y', { label: 'Year', ms: 365 * DAY, buckets: 73 }],
]);
export const DEFAULT_PERIOD = '24h';

export const TYPES = new Map([
  ['call.completed', 'Completed'],
  ['call.rejected', 'Refused'],
  ['call.admitted', 'Admitted'],
]);

export const REASONS = new Map([
  ['drift', 'Contract drifted'],
  ['tool_missing', 'Tool missing'],
  ['unknown_tool', 'Unknown tool'],
  ['argument_pin', 'Pinned argument'],
  ['rate_limited', 'Rate limit'],
  ['upstream_unavailable', 'Upstream unavailable'],
  ['outcome_unknown', 'Outcome unknown'],
  ['audit_unavailable', 'Not recorded'],
]);

export const FILTERS = ['type', 'reason', 'upstream', 'tool', 'callId'] as const;

/** The API's filters for what the page's URL says. `since` and `until` there win over `period`. */
export function auditQuery(url: QueryValues, now: number): { filters: QueryValues; buckets: number } {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, url[name]]));
  const [since, until] = [url.since, url.until].map((time) =>
    isTime(time ?? undefined) ? new Date(time!).toISOString() : undefined,
  );
  if (since) return { filters: { ...filters, since, until }, buckets: 48 };

  const { ms, buckets } = PERIODS.get(url.period ?? '') ?? PERIODS.get(DEFAULT_PERIOD)!;
  const step = ms / buckets;
  const end = until ? Date.parse(until) : Math.ceil(now / step) * step;
  return {
    filters: { ...filters, since: new Date(end - ms).toISOString(), until: new Date(end).toISOString() },
    buckets,
  };
}
