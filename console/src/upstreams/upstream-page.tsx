import { bodyOf, refreshAll, send } from '../api/client';
import { useQuery } from '../api/hooks';
import type { Upstream } from '../api/types';
import { navigate } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { Confirm } from '../ui/dialog';
import { announce, Loaded } from '../ui/feedback';
import { PageHeader } from '../ui/layout';
import { UpstreamBadges } from './status';
import { type Saved, UpstreamForm } from './upstream-form';

export function AddUpstreamPage() {
  return (
    <>
      <PageHeader
        title="Add an upstream"
        lead="Look at what a server offers, then tick the tools that callers may use."
      />
      <UpstreamForm />
    </>
  );
}

async function readSaved(path: string): Promise<Saved> {
  const response = await send(path);
  return { upstream: await bodyOf<Upstream>(response), etag: response.headers.get('etag') ?? undefined };
}

export function UpstreamPage({ name }: { name: string }) {
  const { base } = useTenant();
  const path = `${base}/upstreams/${name}`;
  const query = useQuery(path, readSaved);

  async function remove() {
    await send(path, { method: 'DELETE' });
    navigate(`${base}/upstreams`);
    refreshAll();
    announce(`Removed ${name}.`);
  }

  return (
    <Loaded query={query}>
      {(saved) => (
        <>
          <PageHeader
            title={name}
            actions={
              <>
                <UpstreamBadges upstream={saved.upstream} />
                <Confirm
                  verb="Remove"
                  subject={name}
                  consequence="Callers lose all its tools at once. The logs are kept."
                  onConfirm={remove}
                />
              </>
            }
          />
          <UpstreamForm saved={saved} />
        </>
      )}
    </Loaded>
  );
}
