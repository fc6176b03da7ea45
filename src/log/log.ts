import type { Transaction } from '../infra/database/database.js';
import { TransientMap } from '../infra/transient-map.js';
import type { Draft, Entry, Link } from './entry.js';

/** Runs in the transaction that appends the events. Without a database there is none. */
export type Alongside = (links: Link[], tx: Transaction | undefined) => Promise<void>;

/** The stamp that a caller's row in `seen` had when a call was judged. It is empty if there was no row. */
export type SeenStamp = readonly [caller: string, stamp: string];

/** Asked only if the tenant has moved on from an entry's version, with the events since: whether the entry still holds. */
export type Outlasts = (events: Entry[]) => boolean;

/** Each tenant's two append-only streams. A tenant's version is the seq of its last event, and 0 before the first. */
export abstract class Log {
  /** The ids of this replica's calls that may yet append. If it dies, another replica closes them. */
  readonly runningCalls = new TransientMap<string, string>();

  /** Appends all or nothing. False if the tenant is no longer at `version`. */
  abstract appendEvents(tenant: string, version: number, drafts: Draft[], alongside: Alongside): Promise<boolean>;

  /**
   * Resolves once the entry is stored. False, and nothing is stored, if the caller has moved on from `seen`, or the tenant
   * from `version` by events that the entry is not known to outlast.
   */
  abstract appendAudit(
    tenant: string,
    draft: Draft,
    version?: number,
    seen?: SeenStamp,
    outlasts?: Outlasts,
  ): Promise<boolean>;

  /**
   * For a call's closing entry that nobody waits for. It rides with the next batch, and is kept through an outage.
   * An append that failed may have been stored all the same. If that closed the call, this entry is left out.
   */
  abstract appendAuditSoon(tenant: string, draft: Draft): void;

  abstract version(tenant: string): Promise<number>;

  /** Stores what is still waiting. */
  abstract flush(): Promise<void>;
}
