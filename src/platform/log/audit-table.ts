import type { Pool, PoolClient } from 'pg';
import { inTransaction } from '../database/database.js';
import type { Keyring } from '../keyring.js';
import { chain, type Draft, filterValue, type Head, HEAD_PURPOSE, headText } from './entry.js';

export interface Pending {
  draft: Draft;
  /** The tenant version that the entry's decision used, if it depends on one. */
  version?: number;
  /** Where the last try put it. A try that failed may have been stored all the same. */
  triedAt?: Head;
}

// Moves the head and inserts the batch, or does neither if the head or the tenant has moved on.
const APPEND = `
  WITH moved AS (
    UPDATE stream_heads SET seq = $4, hash = $5, at = $6, signature = $7
    WHERE tenant = $1 AND stream = 'audit' AND seq = $2
      AND ($3::bigint IS NULL OR $3 >= (SELECT seq FROM stream_heads WHERE tenant = $1 AND stream = 'events'))
    RETURNING 1)
  INSERT INTO audit (tenant, seq, at, type, reason, upstream, tool, call_id, hash, text)
  SELECT $1, $2 + n, $6, f[1], nullif(f[2], ''), nullif(f[3], ''), nullif(f[4], ''), nullif(f[5], ''), f[6], f[7]
  FROM moved, (
    SELECT n, string_to_array(line, E'\\t') AS f
    FROM string_to_table($8, E'\\n') WITH ORDINALITY AS lines (line, n) OFFSET 0) batch`;

const LOCK_HEAD = `
  SELECT seq, hash, at, (SELECT seq FROM stream_heads WHERE tenant = $1 AND stream = 'events') AS version,
    -- A replica that freezes while it holds this lock must not stop the others.
    set_config('idle_in_transaction_session_timeout', $2, true)
  FROM stream_heads WHERE tenant = $1 AND stream = 'audit' FOR UPDATE`;
const LOCK_LIMIT = '2s';

const NONE: ReadonlySet<Pending> = new Set();

/** One tenant's rows in the audit table. It appends against the head it last saw, and locks only after a conflict. */
export class AuditTable {
  private head: Head | undefined;

  constructor(
    private readonly tenant: string,
    private readonly pool: Pool,
    private readonly keyring: Keyring,
  ) {}

  /** Stores the batch, and returns the entries that were left out because their version is stale. */
  async append(batch: Pending[]): Promise<ReadonlySet<Pending>> {
    const known = this.head;
    this.head = undefined;
    if (known && (this.head = await this.insert(this.pool, known, batch))) return NONE;

    const { head, stale } = await inTransaction(this.pool, (client) => this.appendLocked(client, batch));
    this.head = head;
    return stale;
  }

  private async appendLocked(client: PoolClient, batch: Pending[]) {
    const { rows } = await client.query<{ seq: string; hash: string; at: Date; version: string }>({
      name: 'audit-lock',
      text: LOCK_HEAD,
      // The embedded database has one connection, and no second replica to protect.
      values: [this.tenant, this.pool.options.max === 1 ? '0' : LOCK_LIMIT],
    });
    const [row] = rows;
    if (!row) throw new Error(`tenant ${this.tenant} has no audit stream`);

    const locked = { seq: Number(row.seq), hash: row.hash, at: row.at.toISOString() };
    const stale = new Set(batch.filter(({ version }) => version !== undefined && version < Number(row.version)));
    const stored = await this.storedAlready(client, batch);
    const fresh = batch.filter((entry) => !stale.has(entry) && !stored.has(entry.triedAt?.hash));
    const head = fresh.length > 0 ? await this.insert(client, locked, fresh, false) : locked;
    return { head, stale };
  }

  private async storedAlready(client: PoolClient, batch: Pending[]): Promise<Set<string | undefined>> {
    const tried = batch.flatMap(({ triedAt }) => triedAt?.seq ?? []);
    if (tried.length === 0) return new Set();
    const { rows } = await client.query<{ hash: string }>(
      'SELECT hash FROM audit WHERE tenant = $1 AND seq = ANY($2)',
      [this.tenant, tried],
    );
    return new Set(rows.map(({ hash }) => hash));
  }

  /** The new head, or undefined on a conflict. */
  private async insert(via: Pool | PoolClient, after: Head, batch: Pending[], checkVersion = true) {
    const links = chain(
      after,
      batch.map(({ draft }) => draft),
    );
    let oldestVersion = Infinity;
    // JSON text and filter values hold no tab or line feed, so the batch travels as one string that needs no escaping.
    const lines = links.map(({ seq, hash, at, draft, text }, index) => {
      const entry = batch[index]!;
      entry.triedAt = { seq, hash, at };
      oldestVersion = Math.min(oldestVersion, entry.version ?? Infinity);
      const { reason, upstream, tool, callId } = draft.data as Record<string, unknown>;
      return [draft.type, ...[reason, upstream, tool, callId].map(filterValue), hash, text].join('\t');
    });

    const { seq, hash, at } = links.at(-1)!;
    const signature = this.keyring.sign(HEAD_PURPOSE, headText(this.tenant, 'audit', { seq, hash }));
    const version = checkVersion && oldestVersion !== Infinity ? oldestVersion : null;
    const { rowCount } = await via.query({
      name: 'audit-append',
      text: APPEND,
      values: [this.tenant, after.seq, version, seq, hash, at, signature, lines.join('\n')],
    });
    if (rowCount) return { seq, hash, at };
    for (const entry of batch) entry.triedAt = undefined;
    return undefined;
  }
}
