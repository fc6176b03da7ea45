import { AlertsPage } from '../alerts/alerts-page';
import { type Query, useList, useQuery } from '../api/hooks';
import type { Drift, Me, Tenant } from '../api/types';
import { AuditPage } from '../audit/audit-page';
import { ConnectPage } from '../connect/connect-page';
import { DriftsPage } from '../drifts/drifts-page';
import { HistoryPage } from '../history/history-page';
import { Loaded, Notice } from '../ui/feedback';
import { Empty } from '../ui/layout';
import { AddUpstreamPage, UpstreamPage } from '../upstreams/upstream-page';
import { UpstreamsPage } from '../upstreams/upstreams-page';
import { Boundary } from './boundary';
import { Frame } from './frame';
import { TenantContext } from './tenant';

const DRIFT_POLL_MS = 10_000;

const SECTIONS = [
  ['drifts', 'Drifts'],
  ['upstreams', 'Upstreams'],
  ['connect', 'Connect'],
  ['audit', 'Audit'],
  ['history', 'History'],
  ['alerts', 'Alerts'],
] as const;

export function TenantArea({ me, slug, segments }: { me: Me; slug: string; segments: string[] }) {
  const base = `/tenants/${slug}`;
  const [section = 'drifts', item] = segments;
  const tenant = useQuery<Tenant>(base);
  const drifts = useList<Drift>(`${base}/drifts`, DRIFT_POLL_MS);
  const links = SECTIONS.map(([name, label]) => ({
    to: `${base}/${name}`,
    label,
    icon: name,
    isCurrent: name === (section === 'add-upstream' ? 'upstreams' : section),
    count: name === 'drifts' ? drifts.data?.length : undefined,
  }));

  return (
    <Frame me={me} tenantName={tenant.data?.name || slug} links={links}>
      <Loaded query={tenant}>
        {(loaded) => (
          <TenantContext value={loaded}>
            {loaded.status === 'suspended' && (
              <Notice tone="warn">The operator has suspended this tenant, so all its callers are refused.</Notice>
            )}
            <Boundary key={section}>
              <Section name={section} item={item} drifts={drifts} />
            </Boundary>
          </TenantContext>
        )}
      </Loaded>
    </Frame>
  );
}

function Section({ name, item, drifts }: { name: string; item?: string; drifts: Query<Drift[]> }) {
  switch (name) {
    case 'drifts':
      return <DriftsPage latest={drifts} />;
    case 'upstreams':
      return item ? <UpstreamPage key={item} name={item} /> : <UpstreamsPage />;
    case 'add-upstream':
      return <AddUpstreamPage />;
    case 'connect':
      return <ConnectPage />;
    case 'audit':
      return <AuditPage />;
    case 'history':
      return <HistoryPage />;
    case 'alerts':
      return <AlertsPage />;
    default:
      return (
        <Empty icon="drifts" title="There is no such page">
          Choose a section from the menu.
        </Empty>
      );
  }
}
