import { useEffect } from 'react';
import { useQuery } from '../api/hooks';
import { session } from '../api/session';
import type { Me } from '../api/types';
import { TenantsPage } from '../tenants/tenants-page';
import { Loaded } from '../ui/feedback';
import { Frame } from './frame';
import { navigate, useRoute } from './router';
import { SignIn } from './sign-in';
import { TenantArea } from './tenant-area';

export function App() {
  const { key, endedBecause } = session.use();
  return key ? <SignedIn /> : <SignIn notice={endedBecause} />;
}

function SignedIn() {
  const me = useQuery<Me>('/me');
  return <Loaded query={me}>{(who) => <Routes me={who} />}</Loaded>;
}

function Routes({ me }: { me: Me }) {
  const [area, slug, ...rest] = useRoute().segments;
  const asked = area === 'tenants' ? slug : undefined;
  const isAstray = me.tenant !== null && asked !== me.tenant;

  useEffect(() => {
    if (isAstray) navigate(`/tenants/${me.tenant}`, { replace: true });
  }, [isAstray, me.tenant]);

  if (isAstray) return null;
  if (asked) return <TenantArea key={asked} me={me} slug={asked} segments={rest} />;
  return (
    <Frame me={me} links={[{ to: '/', label: 'Tenants', icon: 'tenants', isCurrent: true }]}>
      <TenantsPage />
    </Frame>
  );
}
