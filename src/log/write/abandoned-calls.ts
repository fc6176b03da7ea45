import type { Database } from '../../infra/database/database.js';
import { holdsNumber } from '../../infra/database/replica-lock.js';
import { callIdPattern, firstCallIdAt, PROCESS_TAG } from '../../infra/ids.js';
import { logger, warnSparingly } from '../../infra/logger.js';
import type { Replica } from '../../infra/replica.js';
import { parseJson } from '../../protocol/json/json.js';
import { CLOSES_A_CALL, type CallData } from '../call-entry.js';
import type { Draft, Entry } from '../entry.js';
import { SILENCE_MS } from './call-lease.js';
import type { PostgresLog } from './postgres-log.js';

const PULSE_MS = 2000;
const PAGE = 1000;

// A replica that has lost its lock still closes its own calls, until its CallLease runs out.
const IS_DEAD = `NOT ${holdsNumber('number::oid')} AND seen_at < now() - interval '${SILENCE_MS} milliseconds'`;

const PULSE = `
  WITH own AS (
    INSERT INTO replicas VALUES ($1, $2, $3, now())
    ON CONFLICT (tag) DO UPDATE SET open_from = excluded.open_from, seen_at = excluded.seen_at)
  SELECT tag, open_from FROM replicas WHERE tag <> $1 AND ${IS_DEAD}`;

// Ids sort by time, so this reads the index only from the replica's oldest open call on.
const OPEN_CALLS = `
  SELECT tenant, text FROM audit opened
  WHERE call_id >= $2 AND call_id LIKE $3 AND type = 'call.admitted'
    AND (SELECT true FROM audit WHERE call_id = opened.call_id AND ${CLOSES_A_CALL} LIMIT 1) IS NULL
    AND EXISTS (SELECT FROM replicas WHERE tag = $1 AND ${IS_DEAD})
  ORDER BY call_id LIMIT ${PAGE}`;

interface DeadReplica {
  tag: string;
  open_from: string;
}

/** Keeps this replica's pulse in the database, and closes the calls of replicas whose pulse has stopped. */
export class AbandonedCalls {
  private timer: NodeJS.Timeout | undefined;
  private closing: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly database: Database,
    private readonly log: PostgresLog,
    private readonly replica: Replica,
  ) {}

  /** Resolves once the others would notice this replica's death. */
  async start(): Promise<void> {
    await this.pulse();
    this.schedule();
  }

  /** Its row stays, since calls may have been cut short. */
  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.closing;
  }

  private schedule(): void {
    const beat = () =>
      this.pulse()
        .catch((error: unknown) => warnSparingly("this replica's pulse could not be stored", error))
        .then(() => this.stopped || this.schedule());
    this.timer = setTimeout(() => void beat(), PULSE_MS).unref();
  }

  private async pulse(): Promise<void> {
    const { log } = this;
    const sentAt = Date.now();
    // From a little earlier, in case the clock is set back.
    let openFrom = firstCallIdAt(sentAt - PULSE_MS);
    for (const id of [...log.runningCalls.values(), ...log.unstoredCalls()]) if (id < openFrom) openFrom = id;
    const values = [PROCESS_TAG, this.replica.number, openFrom];
    const { rows: dead } = await this.database.auditPool.query<DeadReplica>(PULSE, values);
    log.lease.renew(sentAt);

    // After an outage of the database every pulse is old, and the others need time to come back.
    if (dead.length === 0 || this.stopped || !log.lease.hasHeldFor(SILENCE_MS)) return;
    this.closing ??= Promise.all(dead.map((each) => this.closeCallsOf(each).catch(report))).then(
      () => (this.closing = undefined),
    );
  }

  private async closeCallsOf({ tag, open_from }: DeadReplica): Promise<void> {
    const { pool } = this.database;
    const values = [tag, open_from, callIdPattern(tag)];
    const { rows } = await pool.query<{ tenant: string; text: string }>(OPEN_CALLS, values);
    await Promise.all(rows.map(({ tenant, text }) => this.log.closeOnce(tenant, closingFor(text))));
    if (rows.length > 0) logger.warn({ calls: rows.length }, 'closed the calls of a replica that died');
    if (rows.length < PAGE) await pool.query(`DELETE FROM replicas WHERE tag = $1 AND ${IS_DEAD}`, [tag]);
  }
}

function closingFor(admission: string): Draft {
  const { v, actor, data } = parseJson(admission) as unknown as Entry;
  const ending: Partial<CallData> = { reason: 'outcome_unknown', detail: 'The replica that had the call died.' };
  return { type: 'call.completed', v, actor, data: { ...data, ...ending } };
}

const report = (error: unknown) => warnSparingly("a dead replica's calls could not be closed", error);
