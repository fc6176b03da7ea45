import { useMemo, useState } from 'react';
import { generation, type QueryValues, read, refreshAll, send, withQuery } from '../api/client';
import { useAction, usePages, useQuery } from '../api/hooks';
import type { Entry, Stats, Verification } from '../api/types';
import { Link, setQuery, useRoute } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { Failure, Loaded, Notice } from '../ui/feedback';
import { moment, number } from '../ui/format';
import { Button } from '../ui/forms';
import { Empty, Older, PageHeader, Table } from '../ui/layout';
import { Text } from '../ui/text';
import { Chart } from './chart';
import { EntryDialog, Outcome, textOf } from './entry-view';
import { FilterBar } from './filter-bar';
import { auditQuery } from './filters';

export function AuditPage() {
  const { base, slug } = useTenant();
  const { query } = useRoute();
  const refreshed = generation.use();
  const { filters, buckets } = useMemo(() => auditQuery(query, Date.now()), [query, refreshed]);
  const stats = useQuery<Stats>(withQuery(`${base}/audit/stats`, { ...filters, buckets: String(buckets) }));
  const entries = usePages<Entry>(`${base}/audit`, filters);
  const [verification, setVerification] = useState<Verification>();

  const verify = useAction(async () => {
    setVerification(undefined);
    setVerification(await read<Verification>(`${base}/verify`));
  });
  const exporting = useAction((format: string) =>
    download(`${base}/audit/export`, { ...filters, format }, `${slug}-audit.${format}`),
  );

  return (
    <>
      <PageHeader
        title="Audit"
        lead="Every call is recorded, but never its arguments or result."
        actions={
          <>
            <Button onClick={refreshAll}>Refresh</Button>
            <Button isBusy={exporting.isBusy} onClick={() => exporting.run('csv')}>
              Export CSV
            </Button>
            <Button isBusy={exporting.isBusy} onClick={() => exporting.run('jsonl')}>
              Export JSONL
            </Button>
            <Button isBusy={verify.isBusy} onClick={() => verify.run()}>
              Verify the logs
            </Button>
          </>
        }
      />
      <Failure error={verify.error} />
      <Failure error={exporting.error} />
      {verification && <Verdict verification={verification} />}
      <FilterBar since={filters.since} />
      <Loaded query={stats}>
        {(data) => <Chart stats={data} onZoom={(since, until) => setQuery({ since, until, period: null })} />}
      </Loaded>
      <Loaded query={entries}>
        {(all) =>
          all.length > 0 ? (
            <EntryTable entries={all} />
          ) : (
            <Empty icon="audit" title="No calls here">
              Try a longer period or fewer filters, or <Link to={`${base}/connect`}>connect a client</Link> and make a
              call.
            </Empty>
          )
        }
      </Loaded>
      <Older pages={entries} />
    </>
  );
}

/** A plain link would need the key in its URL. */
async function download(path: string, query: QueryValues, fileName: string): Promise<void> {
  const response = await send(withQuery(path, query));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

function Verdict({ verification }: { verification: Verification }) {
  if (verification.ok) {
    return (
      <Notice tone="good">
        <strong>Both logs are intact.</strong> Every entry matches its hash chain, up to a head signed by this gateway.
      </Notice>
    );
  }
  return (
    <Notice tone="bad">
      <strong>
        Entry {number(verification.seq)} of the {verification.stream} log was altered or is missing.
      </strong>{' '}
      Nothing from there on can be trusted. Tell the operator, who can compare it with a backup.
    </Notice>
  );
}

function EntryTable({ entries }: { entries: Entry[] }) {
  const [opened, setOpened] = useState<Entry>();
  return (
    <div className="card padded">
      <Table label="Entries" columns={['Time', 'Tool', 'What happened', 'Caller', 'Took']}>
        {entries.map((entry) => (
          <tr key={entry.seq}>
            <td>
              <button className="link" aria-haspopup="dialog" onClick={() => setOpened(entry)}>
                {moment(entry.at)}
              </button>
            </td>
            <td className="mono">
              <Text value={textOf(entry.data.tool)} />
            </td>
            <td>
              <Outcome entry={entry} />
            </td>
            <td>
              <Text value={entry.actor.name} />
            </td>
            <td className="muted">{entry.data.durationMs !== undefined && `${textOf(entry.data.durationMs)} ms`}</td>
          </tr>
        ))}
      </Table>
      {opened && <EntryDialog entry={opened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}
