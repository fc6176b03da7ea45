import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { withNewCredentials } from '../catalog/rules/new-credentials.js';
import { SavedUpstreams } from '../catalog/saved-upstreams.js';
import { Targets } from '../catalog/targets.js';
import { Settings } from '../infra/config/settings.js';
import { within } from '../infra/deadline.js';
import { Jobs } from '../infra/jobs/jobs.js';
import { warnSparingly } from '../infra/logger.js';
import type { Tenant } from '../tenants/tenant.js';
import { Tenants } from '../tenants/tenants.js';
import { UpstreamError } from '../upstream/errors.js';
import { Upstreams } from '../upstream/service/upstreams.js';
import { sessionKey } from '../upstream/session-key.js';
import { DriftChecks } from './drift-checks.js';

const QUEUE = 'sweep';
const RECHECKS = 'recheck';
const FAILED = 'a background check failed';
const CONCURRENCY = 100;
/**
 * A check that takes longer goes on by itself, and gives its place in the queue to the next. Loading its tenant does not
 * count, or sweeps would pile up before a busy database and keep callers from it.
 */
const SLOT_MS = 1000;
const NOTICE_GAP_MS = 1000;
/** Sweeps that start together share one read of their tenants' versions. */
const GATHER_MS = 100;

/** Finds drift that no call would meet: on a schedule, and when an upstream says that its list changed. */
@Injectable()
export class Sweeps implements OnApplicationBootstrap {
  private readonly sweeping = new Set<string>();
  private gathering: Promise<void> | undefined;
  /** Sessions whose notice is being followed up, and whether another has come since. */
  private readonly noticed = new Map<string, boolean>();

  constructor(
    private readonly tenants: Tenants,
    private readonly saved: SavedUpstreams,
    private readonly targets: Targets,
    private readonly upstreams: Upstreams,
    private readonly checks: DriftChecks,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
  ) {}

  onApplicationBootstrap(): void {
    this.upstreams.on('listChanged', ({ tenant, key }) => void this.followNotice(tenant, key));
    const periodMs = Math.ceil(this.settings.env.PINFOLD_SWEEP_SECONDS * 1000);
    if (periodMs === 0) return;
    this.jobs.work(QUEUE, CONCURRENCY, (id) => this.sweep(id));
    this.jobs.every('plan-sweeps', periodMs, () => this.plan(periodMs));
    this.jobs.work(RECHECKS, CONCURRENCY, (id) => this.recheck(id));
    this.tenants.on('changed', (after, before) => this.planRechecks(before, after));
  }

  /** An upstream's health says nothing of a new secret or consent. Each replica plans the same job, and one runs it. */
  private planRechecks(before: Tenant, after: Tenant): void {
    if (after.status !== 'active' || (before.secrets === after.secrets && before.connections === after.connections))
      return;
    const jobs = [...before.upstreams.values()]
      .filter(withNewCredentials(before, after))
      .map(({ name }) => ({ id: `${after.slug}/${name}/${after.version}`, payload: `${after.slug}/${name}` }));
    if (jobs.length > 0)
      this.jobs.add(RECHECKS, jobs).catch((error: unknown) => warnSparingly('a check could not be planned', error));
  }

  private async recheck(id: string): Promise<void> {
    const [slug = '', name] = id.split('/');
    const checking = this.checkWhere(await this.load(slug), (upstreamName) => upstreamName === name, 'checkNow');
    await within(SLOT_MS, checking);
  }

  /** Each upstream has its own moment in the period, the same every time. */
  private async plan(periodMs: number): Promise<void> {
    const jobs = (await this.saved.inUse()).map(({ tenant, name }) => {
      const id = `${tenant}/${name}`;
      // The last fifth stays free, so that a job is done before its successor is planned.
      const moment = (hash('sha256', id, 'buffer').readUInt32BE() / 2 ** 32) * 0.8;
      return { id, payload: id, delayMs: Math.floor(moment * periodMs) };
    });
    if (jobs.length > 0) await this.jobs.add(QUEUE, jobs);
  }

  private async sweep(id: string): Promise<void> {
    if (this.sweeping.has(id)) return;
    this.sweeping.add(id);
    const [slug = '', name] = id.split('/');
    await (this.gathering ??= sleep(GATHER_MS).then(() => (this.gathering = undefined)));
    const checking = this.checkWhere(await this.load(slug), (upstreamName) => upstreamName === name);
    await within(
      SLOT_MS,
      checking.then(() => this.sweeping.delete(id)),
    );
  }

  private async followNotice(slug: string, key: string): Promise<void> {
    const id = `${slug}/${key}`;
    if (this.noticed.has(id)) return void this.noticed.set(id, true);
    do {
      this.noticed.set(id, false);
      await this.checkWhere(await this.load(slug), (_name, upstreamKey) => upstreamKey === key);
      await sleep(NOTICE_GAP_MS, undefined, { ref: false });
    } while (this.noticed.get(id));
    this.noticed.delete(id);
  }

  private load(slug: string): Promise<Tenant | undefined> {
    return this.tenants.latest(slug).catch((error: unknown) => void warnSparingly(FAILED, error));
  }

  private async checkWhere(
    tenant: Tenant | undefined,
    wanted: (name: string, sessionKey: string) => boolean,
    how: 'sweep' | 'checkNow' = 'sweep',
  ): Promise<void> {
    if (!tenant) return;
    try {
      for (const upstream of tenant.upstreams.values()) {
        if (wanted(upstream.name, sessionKey(this.targets.of(tenant, upstream))))
          await this.checks[how](tenant, upstream);
      }
    } catch (error) {
      // An upstream's own failure shows in its health.
      if (!(error instanceof UpstreamError)) warnSparingly(FAILED, error);
    }
  }
}
