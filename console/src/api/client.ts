import { isJsonObject, parseJson, stringifyJson } from './json';
import { endSession, session } from './session';
import { createStore } from './store';
import type { Page } from './types';

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface Options {
  method?: string;
  body?: unknown;
  ifMatch?: string;
  key?: string;
}

/** Counts up whenever what is on screen may be out of date. */
export const generation = createStore(0);
const readsInFlight = new Map<string, Promise<unknown>>();

export function refreshAll(): void {
  readsInFlight.clear();
  generation.set(generation.get() + 1);
}

export async function send(path: string, { method = 'GET', body, ifMatch, key }: Options = {}): Promise<Response> {
  const headers = new Headers({ authorization: `Bearer ${key ?? session.get().key}` });
  if (body !== undefined) headers.set('content-type', 'application/json');
  if (ifMatch) headers.set('if-match', ifMatch);
  const request = { method, headers, body: body === undefined ? undefined : stringifyJson(body) };
  const response = await fetch(`/v1${path}`, request).catch(() => {
    throw new ApiError(0, 'The gateway did not answer. Check your connection, then try again.');
  });
  if (response.ok) return response;
  if (response.status === 401 && !key) endSession('Your key has expired or was revoked.');
  throw new ApiError(response.status, await detailOf(response));
}

async function detailOf(response: Response): Promise<string> {
  const problem = await bodyOf(response).catch(() => undefined);
  if (isJsonObject(problem) && typeof problem.detail === 'string') return problem.detail;
  return `The gateway could not do that (HTTP ${response.status}). Try again in a moment.`;
}

export async function bodyOf<T>(response: Response): Promise<T> {
  const text = await response.text();
  return (text ? parseJson(text) : undefined) as T;
}

/** Parts of the page that ask for the same thing at once share one request. */
export function read<T>(path: string): Promise<T> {
  const shared = readsInFlight.get(path);
  if (shared) return shared as Promise<T>;
  const reading = send(path)
    .then(bodyOf<T>)
    .finally(() => readsInFlight.delete(path));
  readsInFlight.set(path, reading);
  return reading;
}

export async function readAll<T>(path: string): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | null = null;
  do {
    const page: Page<T> = await read(withQuery(path, { limit: '1000', cursor }));
    items.push(...page.data);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

/** A refused write refreshes the page too, because the usual reason is that the page is out of date. */
export function write<T>(method: string, path: string, body?: unknown, ifMatch?: string): Promise<T> {
  return send(path, { method, body, ifMatch })
    .then(bodyOf<T>)
    .finally(refreshAll);
}

export type QueryValues = Record<string, string | null | undefined>;

export function withQuery(path: string, values: QueryValues): string {
  const query = new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return query.size > 0 ? `${path}?${query}` : path;
}
