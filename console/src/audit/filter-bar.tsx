import { useList } from '../api/hooks';
import type { Upstream } from '../api/types';
import { navigate, setQuery, useRoute } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { isTime, moment } from '../ui/format';
import { Button, Segments, Select, SettledField } from '../ui/forms';
import { DEFAULT_PERIOD, PERIODS, REASONS, TYPES } from './filters';

export function FilterBar() {
  const { base } = useTenant();
  const { query } = useRoute();
  const upstreams = useList<Upstream>(`${base}/upstreams`).data?.map(({ name }) => name) ?? [];
  const bound = (name: string) => ({
    value: query[name] ?? '',
    onValue: (value: string) => setQuery({ [name]: value }),
  });
  // An upstream that was removed still has entries, and a link may name it.
  const names = new Set([...upstreams, ...(query.upstream ? [query.upstream] : [])]);

  return (
    <div className="stack" role="search" aria-label="Filters">
      <div className="row">
        <Segments
          label="Period"
          value={isTime(query.since) ? '' : (query.period ?? DEFAULT_PERIOD)}
          options={[...PERIODS].map(([name, { label }]) => [name, label])}
          onValue={(period) => setQuery({ period, since: null, until: null })}
        />
        {isTime(query.since) && (
          <span className="muted">
            {moment(query.since)} to {isTime(query.until) ? moment(query.until) : 'now'}
          </span>
        )}
        {Object.keys(query).length > 0 && (
          <Button kind="quiet" onClick={() => navigate(`${base}/audit`)}>
            Clear filters
          </Button>
        )}
      </div>
      <div className="grid narrow">
        <Select label="Type" {...bound('type')} options={[['', 'Any'], ...TYPES]} />
        <Select label="Reason" {...bound('reason')} options={[['', 'Any'], ...REASONS]} />
        <Select
          label="Upstream"
          {...bound('upstream')}
          options={[['', 'Any'], ...[...names].map((name) => [name, name] as const)]}
        />
        <SettledField label="Tool" type="search" placeholder="Exact name" {...bound('tool')} />
        <SettledField label="Call id" type="search" placeholder="call_…" {...bound('callId')} />
      </div>
    </div>
  );
}
