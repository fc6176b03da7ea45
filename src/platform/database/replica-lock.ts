import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { Failure } from '../failure.js';
import { warnSparingly } from '../logger.js';

const REPLICA_LOCK = 0x70696e66;

/** Replicas that have Redis share this lock. One without takes it alone, since nothing would tell it of the others. */
export async function holdReplicaLock(url: string, hasRedis: boolean): Promise<() => Promise<void>> {
  let holder: pg.Client | undefined;
  let released = false;

  async function take(): Promise<boolean> {
    const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 5000, keepAlive: true });
    client.on('error', (error) => warnSparingly('the replica lock was lost', error));
    await client.connect();
    const lock = hasRedis ? 'pg_try_advisory_lock_shared' : 'pg_try_advisory_lock';
    const { rows } = await client.query<{ taken: boolean }>(`SELECT ${lock}(${REPLICA_LOCK}) AS taken`);
    if (!rows[0]?.taken || released) return client.end().then(() => false);
    holder = client.once('end', () => void retake());
    return true;
  }

  async function retake(): Promise<void> {
    while (!released && !(await take().catch(() => false))) await sleep(1000, undefined, { ref: false });
  }

  // PostgreSQL may need a moment to notice that the last holder was killed.
  for (let tries = 1; !(await take()); tries++) {
    if (tries === 10) {
      throw new Failure('Another replica is using this database. To run more than one, set REDIS_URL on each of them.');
    }
    await sleep(200);
  }
  return async () => {
    released = true;
    await holder?.end();
  };
}
