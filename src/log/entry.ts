import { hash } from 'node:crypto';
import { stringifyJson } from '../protocol/json/json.js';
import { isSameActor, type Actor } from '../infra/actor.js';
import { perMillisecond } from '../infra/memo.js';

export type Stream = 'events' | 'audit';

export interface Draft {
  type: string;
  /** The version of its shape, if that is not 1. */
  v?: number;
  actor: Actor;
  data: object;
}

/** An entry's text, parsed. `v` is the version of its shape. */
export type Entry<T extends { type: string; data: object } = Draft> = T & {
  seq: number;
  at: string;
  v: number;
  actor: Actor;
};

export interface Head {
  seq: number;
  hash: string;
  at: string;
}

/** An entry as it is stored: its exact text, and the hash that ties it to all before it. */
export interface Link extends Head {
  draft: Draft;
  text: string;
}

export function emptyHead(tenant: string, stream: Stream): Head {
  return { seq: 0, hash: hash('sha256', `${tenant}/${stream}`), at: new Date(0).toISOString() };
}

export function linkHash(previousHash: string, text: string): string {
  return hash('sha256', previousHash + text);
}

/** Many tenants' batches are chained within one millisecond. */
const nowAsText = perMillisecond((time) => new Date(time).toISOString());

/** Time never goes back within a stream, whatever the replicas' clocks say, so a time can be found by its seq. */
export function chain(head: Head, drafts: Draft[], now = nowAsText()): Link[] {
  const at = now > head.at ? now : head.at;
  let last = head;
  let middle = '';
  return drafts.map((draft, n) => {
    const seq = last.seq + 1;
    const { type, v = 1, actor, data } = draft;
    // The entries of a burst mostly differ in their data alone.
    if (!areAlike(draft, drafts[n - 1])) middle = stringifyJson({ at, type, v, actor }).slice(1, -1);
    const text = `{"seq":${seq},${middle},"data":${stringifyJson(data)}}`;
    return (last = { seq, at, hash: linkHash(last.hash, text), draft, text } as Link) as Link;
  });
}

const areAlike = (a: Draft, b: Draft | undefined) => a.type === b?.type && a.v === b.v && isSameActor(a.actor, b.actor);

export const HEAD_PURPOSE = 'log head';

/** What a head's signature covers. */
export function headText(tenant: string, stream: Stream, head: Pick<Head, 'seq' | 'hash'>): string {
  return `${tenant}/${stream}/${head.seq}/${head.hash}`;
}

/** At three bytes a character, this still fits the 2,704 bytes of an index row. */
const MAX_FILTER_LENGTH = 800;
const PLAIN = /^[\w.-]*$/;

/** A value as a filter column holds it: escaped as in JSON, as PostgreSQL's text can't hold NUL, and hashed if long. */
export function filterValue(value: unknown): string | null {
  if (typeof value !== 'string') return null;
  const escaped = PLAIN.test(value) ? value : JSON.stringify(value).slice(1, -1);
  return escaped.length > MAX_FILTER_LENGTH ? `"${hash('sha256', escaped)}"` : escaped;
}
