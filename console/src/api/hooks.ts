import { useEffect, useState } from 'react';
import { generation, type QueryValues, read, readAll, withQuery } from './client';
import type { Page } from './types';

export interface Query<T> {
  data?: T;
  error?: Error;
  /** What `data` holds was read before the latest change, and a newer answer is on its way. */
  isStale: boolean;
}

/** Reads a path, and again after every write. With `pollMs`, also that often while the tab is in view. */
export function useQuery<T>(path: string, load: (path: string) => Promise<T> = read, pollMs?: number): Query<T> {
  const current = generation.use();
  const [state, setState] = useState<{ path: string; asked: number; data?: T; error?: Error }>();

  useEffect(() => {
    let isWanted = true;
    const ask = () =>
      load(path).then(
        (data) => isWanted && setState({ path, asked: current, data }),
        (error: Error) =>
          isWanted && setState((last) => ({ ...(last?.path === path && last), path, asked: current, error })),
      );
    void ask();
    const timer = pollMs ? setInterval(() => document.hidden || ask(), pollMs) : undefined;
    return () => {
      isWanted = false;
      clearInterval(timer);
    };
  }, [path, load, pollMs, current]);

  if (state?.path !== path) return { isStale: true };
  return { data: state.data, error: state.error, isStale: state.asked !== current };
}

export const useList = <T>(path: string, pollMs?: number) => useQuery<T[]>(path, readAll, pollMs);

export interface Pages<T> extends Query<T[]> {
  more: Action<[]>;
  hasMore: boolean;
}

/** A long list, a page at a time. */
export function usePages<T>(path: string, filters: QueryValues = {}): Pages<T> {
  const first = useQuery<Page<T>>(withQuery(path, filters));
  const [later, setLater] = useState<{ after?: Page<T>; pages: Page<T>[] }>({ pages: [] });
  const pages = later.after === first.data ? later.pages : [];
  const cursor = (pages.at(-1) ?? first.data)?.nextCursor;
  const more = useAction(async () => {
    const page = await read<Page<T>>(withQuery(path, { ...filters, cursor }));
    setLater({ after: first.data, pages: [...pages, page] });
  });
  const data = first.data && [first.data, ...pages].flatMap((page) => page.data);
  return { ...first, data, more, hasMore: Boolean(cursor) };
}

export interface Action<Args extends unknown[]> {
  run: (...args: Args) => Promise<void>;
  isBusy: boolean;
  error?: Error;
}

/** Something that a person sets off. It runs once at a time, and keeps its error to be shown. */
export function useAction<Args extends unknown[]>(work: (...args: Args) => Promise<unknown>): Action<Args> {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  async function run(...args: Args) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await work(...args);
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error: error as Error });
    }
  }
  return { ...state, run };
}
