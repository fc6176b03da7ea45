import { useEffect } from 'react';
import { refreshAll, write } from '../api/client';
import { type Query, useAction, useList } from '../api/hooks';
import type { Drift, Upstream } from '../api/types';
import { Link } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { announce, Failure, Loaded, Notice } from '../ui/feedback';
import { counted } from '../ui/format';
import { Button } from '../ui/forms';
import { Empty, PageHeader } from '../ui/layout';
import { NoUpstreams } from '../upstreams/upstreams-page';
import { reviewId } from './approve';
import { DriftList } from './drift-list';

const signature = (drifts: Drift[] = []) => drifts.map(reviewId).sort().join('\n');

/** A poll never changes the diffs under a reader's eyes, or a click could approve what nobody read. */
export function DriftsPage({ latest }: { latest: Query<Drift[]> }) {
  const { base } = useTenant();
  const held = useList<Drift>(`${base}/drifts`);
  const upstreams = useList<Upstream>(`${base}/upstreams`);
  const isSettled = [held, latest].every(({ isStale, error }) => !isStale && !error);
  const isBehind = isSettled && signature(held.data) !== signature(latest.data);
  const isEmpty = held.data?.length === 0;

  // On arrival the two lists start level, unless the first read is still on its way to both.
  useEffect(() => void (latest.data && refreshAll()), []);
  useEffect(() => {
    if (isBehind && isEmpty) refreshAll();
  }, [isBehind, isEmpty]);

  const check = useAction(async (all: Upstream[]) => {
    await Promise.all(all.map(({ name }) => write('POST', `${base}/upstreams/${name}/check`)));
    announce(`Checked ${counted(all.length, 'upstream')}.`);
  });

  return (
    <>
      <PageHeader
        title="Drifts"
        lead="A tool that no longer matches its pin is refused until you accept the change."
        actions={
          Boolean(upstreams.data?.length) && (
            <Button isBusy={check.isBusy} onClick={() => check.run(upstreams.data ?? [])}>
              Check now
            </Button>
          )
        }
      />
      <Failure error={check.error} />
      <Troubles upstreams={upstreams.data ?? []} />
      <Loaded query={held}>
        {(drifts) =>
          drifts.length > 0 ? (
            <DriftList drifts={drifts} latest={latest.data ?? []} upstreams={upstreams.data ?? []} />
          ) : (
            <Loaded query={upstreams}>
              {(all) => (all.length > 0 ? <AllClear upstreams={all} /> : <NoUpstreams />)}
            </Loaded>
          )
        }
      </Loaded>
      {isBehind && !isEmpty && (
        <div className="floating">
          <Notice tone="warn" action={<Button onClick={refreshAll}>Show the latest</Button>}>
            The drifts have changed since this page was drawn.
          </Notice>
        </div>
      )}
    </>
  );
}

function AllClear({ upstreams }: { upstreams: Upstream[] }) {
  const { base } = useTenant();
  const tools = upstreams.reduce((sum, upstream) => sum + upstream.tools.length, 0);
  return (
    <Empty icon="shield" title="No open drifts">
      Pinfold is watching {counted(tools, 'tool')} on {counted(upstreams.length, 'upstream')}. You can{' '}
      <Link to={`${base}/connect`}>connect a client</Link>, or <Link to={`${base}/alerts`}>get an alert</Link> when one
      changes.
    </Empty>
  );
}

/** Calls can be refused without any drift, and an empty page must not hide that. */
function Troubles({ upstreams }: { upstreams: Upstream[] }) {
  const { base } = useTenant();
  return upstreams.map(({ name, health, tools }) => {
    const missing = tools.filter(({ status }) => status === 'missing').length;
    if (!health?.error && missing === 0) return null;
    return (
      <Notice key={name} tone="warn">
        <Link to={`${base}/upstreams/${name}`}>{name}</Link>{' '}
        {health?.error ? 'failed its last check.' : `no longer lists ${counted(missing, 'pinned tool')}.`}
      </Notice>
    );
  });
}
