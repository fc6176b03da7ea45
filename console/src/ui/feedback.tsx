import { type ReactNode, useEffect } from 'react';
import { refreshAll } from '../api/client';
import type { Query } from '../api/hooks';
import { createStore } from '../api/store';
import { Text } from './text';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, action, children }: { tone: Tone; action?: ReactNode; children: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <div>{children}</div>
      {action}
    </div>
  );
}

export function Failure({ error, action }: { error?: Error; action?: ReactNode }) {
  if (!error) return null;
  return (
    <Notice tone="bad" action={action}>
      <Text value={error.message} />
    </Notice>
  );
}

/** Shows a query's data once it is there, and keeps showing it if a later read fails. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  const retry = (
    <button className="button" onClick={refreshAll}>
      Try again
    </button>
  );
  return (
    <>
      <Failure error={query.error} action={retry} />
      {query.data !== undefined ? children(query.data) : !query.error && <p className="loading">Loading…</p>}
    </>
  );
}

const TOAST_MS = 6000;
const toast = createStore<{ message: string } | null>(null);

/** Says that something worked, to the eye and to a screen reader. */
export const announce = (message: string) => toast.set({ message });

export function Toast() {
  const shown = toast.use();
  useEffect(() => {
    const timer = setTimeout(() => toast.set(null), TOAST_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div className="toast" role="status">
      {shown && <Text value={shown.message} />}
    </div>
  );
}
