import { useList } from '../api/hooks';
import type { Upstream } from '../api/types';
import { navigate, setQuery, useRoute } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { isTime } from '../ui/format';
import { Button, Segments, Select, SettledField } from '../ui/forms';
import { MomentField } from '../ui/moment-field';
import { DEFAULT_PERIOD, PERIODS, REASONS, TYPES } from './filters';

export function FilterBar({ since }: { since?: string | null }) {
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
          options={[...[...PERIODS].map(([name, { label }]) => [name, label] as const), ['', 'Other']]}
          onValue={(period) => setQuery({ period, since: period ? null : since, until: null })}
        />
        {Object.keys(query).length > 0 && (
          <Button kind="quiet" onClick={() => navigate(`${base}/audit`)}>
            Clear filters
          </Button>
        )}
      </div>
      {isTime(query.since) && (
        <div className="grid">
          <MomentField label="From" {...bound('since')} />
          <MomentField label="To (empty for now)" {...bound('until')} />
        </div>
      )}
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
