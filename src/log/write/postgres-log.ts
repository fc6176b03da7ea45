import { expectsCallers } from '../../infra/bursts.js';
import type { Database, Transaction } from '../../infra/database/database.js';
import type { Keyring } from '../../infra/keyring.js';
import { logger } from '../../infra/logger.js';
import { chain, emptyHead, type Draft, type Head, type Stream } from '../entry.js';
import { headToFollow, signHead, type HeadRow } from '../heads.js';
import { Log, type Alongside, type Outlasts, type SeenStamp } from '../log.js';
import { AuditTable, type TableServices } from './audit-table.js';
import { AuditWriter } from './audit-writer.js';
import { CallLease } from './call-lease.js';
import { GroupCommit } from './group-commit.js';

/** Longer than the audit's, since projections are worked out while the head is locked. */
const LOCK_LIMIT_MS = 5000;

export class PostgresLog extends Log {
  readonly lease = new CallLease();
  private readonly tables: TableServices;
  private readonly writers = new Map<string, AuditWriter>();
  private asking: { tenants: Set<string>; versions: Promise<Map<string, number>> } | undefined;

  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
  ) {
    super();
    this.tables = { database, keyring, commits: new GroupCommit(database.auditPool), lease: this.lease };
  }

  appendEvents(tenant: string, version: number, drafts: Draft[], alongside: Alongside): Promise<boolean> {
    return this.database.transaction(async (tx) => {
      const limit = this.database.idleLimit(LOCK_LIMIT_MS);
      await tx.$executeRaw`SELECT set_config('idle_in_transaction_session_timeout', ${limit}, true)`;
      if (version === 0) await this.createHeads(tx, tenant);
      const [head] = await tx.$queryRaw<HeadRow[]>`
        SELECT seq, hash, at, signature FROM stream_heads WHERE tenant = ${tenant} AND stream = 'events' FOR UPDATE`;
      if (!head || Number(head.seq) !== version) return false;

      const links = chain(headToFollow(this.keyring, tenant, 'events', head), drafts);
      await tx.event.createMany({
        data: links.map(({ seq, at, draft, text, hash }) => ({ tenant, seq, at, type: draft.type, text, hash })),
      });
      await tx.streamHead.update({
        where: { tenant_stream: { tenant, stream: 'events' } },
        data: this.signed(tenant, 'events', links.at(-1)!),
      });
      await alongside(links, tx);
      return true;
    });
  }

  appendAudit(tenant: string, draft: Draft, version?: number, seen?: SeenStamp, outlasts?: Outlasts): Promise<boolean> {
    return this.writer(tenant).append({ draft, version, seen, outlasts });
  }

  /** Stores the closing entry of another replica's call, unless it has one by then. */
  async closeOnce(tenant: string, draft: Draft): Promise<void> {
    await this.writer(tenant).append({ draft, inDoubt: true });
  }

  unstoredCalls(): string[] {
    return [...this.writers.values()].flatMap((writer) => writer.unstoredCalls);
  }

  appendAuditSoon(tenant: string, draft: Draft): void {
    this.writer(tenant).appendSoon(draft);
  }

  /** Those who ask in one turn share a statement, so a thousand idle tenants cost no more than one. */
  async version(tenant: string): Promise<number> {
    if (!this.asking) {
      const tenants = new Set<string>();
      this.asking = { tenants, versions: Promise.resolve().then(() => this.readVersions(tenants)) };
    }
    this.asking.tenants.add(tenant);
    return (await this.asking.versions).get(tenant) ?? 0;
  }

  private async readVersions(tenants: Set<string>): Promise<Map<string, number>> {
    this.asking = undefined;
    const { rows } = await this.database.auditPool.query<{ tenant: string; seq: string }>({
      name: 'tenant-versions',
      text: `SELECT tenant, seq FROM stream_heads WHERE tenant = ANY($1) AND stream = 'events'`,
      values: [[...tenants]],
    });
    return new Map(rows.map(({ tenant, seq }) => [tenant, Number(seq)]));
  }

  async flush(): Promise<void> {
    const left = await Promise.all([...this.writers.values()].map((writer) => writer.flush()));
    const entries = left.reduce((sum, count) => sum + count, 0);
    if (entries > 0) logger.error({ entries }, 'audit entries could not be stored');
  }

  private async createHeads(tx: Transaction, tenant: string): Promise<void> {
    const streams: Stream[] = ['events', 'audit'];
    await tx.streamHead.createMany({
      data: streams.map((stream) => ({ tenant, stream, ...this.signed(tenant, stream, emptyHead(tenant, stream)) })),
      skipDuplicates: true,
    });
  }

  private signed(tenant: string, stream: Stream, { seq, hash, at }: Head) {
    return { seq, hash, at, signature: signHead(this.keyring, tenant, stream, { seq, hash, at }) };
  }

  private writer(tenant: string): AuditWriter {
    let writer = this.writers.get(tenant);
    if (!writer) {
      writer = new AuditWriter(
        new AuditTable(tenant, this.tables),
        () => this.runningCalls.size > 1 || expectsCallers(),
      );
      this.writers.set(tenant, writer);
    }
    return writer;
  }
}
