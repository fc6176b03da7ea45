import { endOfBurst } from '../../infra/bursts.js';
import { warnSparingly } from '../../infra/logger.js';
import type { Draft } from '../entry.js';
import { callOf, type AuditTable, type Pending } from './audit-table.js';

const MAX_BATCH = 1000;
const RIDE_ALONG_MS = 10;
const RETRY_MS = 500;
/** How many entries that nobody waits for are kept through an outage, for one tenant, before refusals are dropped. */
const MAX_BACKLOG = 10_000;

interface Queued extends Pending {
  waiter?: { resolve(stored: boolean): void; reject(error: unknown): void };
}

/** Group commit for one tenant's audit: one statement carries all that arrived while the last was in flight. */
export class AuditWriter {
  private queue: Queued[] = [];
  private inFlight: Queued[] = [];
  private waiters = 0;
  private failing = false;
  private writing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly table: AuditTable,
    /** Whether other calls are running or expected, which may soon bring more entries. */
    private readonly isBusy: () => boolean,
  ) {}

  /** The calls that have an entry here which is not stored yet. */
  get unstoredCalls(): string[] {
    return [...this.inFlight, ...this.queue].map(callOf);
  }

  append({ draft, version, seen, outlasts, inDoubt }: Pending): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.queue.push({ draft, version, seen, outlasts, inDoubt, waiter: { resolve, reject } });
      this.waiters++;
      this.start();
    });
  }

  appendSoon(draft: Draft): void {
    // An outage admits no call, so the endings of calls that ran are few, and always have room.
    if (this.queue.length >= MAX_BACKLOG && draft.type !== 'call.completed') {
      return warnSparingly('the audit backlog is full, so refusals were not recorded');
    }
    this.queue.push({ draft, inDoubt: this.failing });
    this.startAfter(RIDE_ALONG_MS);
  }

  /** Resolves to how many entries could not be stored. */
  async flush(): Promise<number> {
    await this.writing;
    do {
      this.start();
      await this.writing;
    } while (this.queue.length > 0 && !this.failing);
    return this.queue.length;
  }

  private start(): void {
    if (this.queue.length > 0) this.writing ??= this.drain();
  }

  private startAfter(ms: number): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.start();
    }, ms).unref();
  }

  private async drain(): Promise<void> {
    do {
      if (this.isBusy()) await endOfBurst();
      await this.write((this.inFlight = this.queue.splice(0, MAX_BATCH)));
    } while (this.waiters > 0 || (!this.failing && this.queue.length >= MAX_BATCH));
    this.inFlight = [];
    this.writing = undefined;
    if (this.queue.length > 0) this.startAfter(this.failing ? RETRY_MS : RIDE_ALONG_MS);
  }

  private async write(batch: Queued[]): Promise<void> {
    try {
      const stale = await this.table.append(batch);
      for (const entry of batch) {
        if (!entry.waiter) continue;
        this.waiters--;
        entry.waiter.resolve(!stale.has(entry));
      }
      this.failing = false;
    } catch (error) {
      warnSparingly('the audit could not be written', error);
      // Those who queued meanwhile fail with it, or each would wait out a time-out of its own.
      const all = [...batch, ...this.queue];
      for (const { waiter } of all) waiter?.reject(error);
      this.queue = all.filter(({ waiter }) => !waiter);
      for (const entry of this.queue) entry.inDoubt = true;
      this.waiters = 0;
      this.failing = true;
    }
  }
}
