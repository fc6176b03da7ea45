import type { ComponentProps, MouseEvent } from 'react';
import { type QueryValues, withQuery } from '../api/client';
import { createStore } from '../api/store';

const BASE = '/console';

const here = () => ({
  segments: location.pathname.slice(BASE.length).split('/').filter(Boolean),
  query: Object.fromEntries(new URLSearchParams(location.search)) as Partial<Record<string, string>>,
});

const route = createStore(here());
addEventListener('popstate', () => route.set(here()));

export const useRoute = route.use;

export function navigate(to: string, { replace = false } = {}): void {
  const from = location.pathname;
  history[replace ? 'replaceState' : 'pushState'](null, '', BASE + to);
  if (location.pathname !== from) scrollTo(0, 0);
  route.set(here());
}

/** Changes some of the URL's query, so that a view can be reloaded, shared and gone back from. */
export function setQuery(values: QueryValues, options?: { replace: boolean }): void {
  const { segments, query } = route.get();
  navigate(withQuery(`/${segments.join('/')}`, { ...query, ...values }), options);
}

export function Link({ to, ...props }: { to: string } & ComponentProps<'a'>) {
  function follow(event: MouseEvent) {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  }
  return <a {...props} href={BASE + to} onClick={follow} />;
}
