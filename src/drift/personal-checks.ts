import { Injectable } from '@nestjs/common';
import { CheckCosts } from '../catalog/check-costs.js';
import { isAnnounced } from '../catalog/news/tightening.js';
import type { Served } from '../catalog/rules/served.js';
import { sessionsOf } from '../catalog/rules/session-settings.js';
import type { Upstream } from '../catalog/rules/state.js';
import { UpstreamNews } from '../catalog/upstream-news.js';
import type { Kind } from '../contracts/kinds/kind.js';
import { ListedContracts } from '../contracts/kinds/listed-contracts.js';
import { Settings } from '../infra/config/settings.js';
import { within } from '../infra/deadline.js';
import { memo } from '../infra/memo.js';
import { OwnTargets } from '../own-sessions/own-targets.js';
import { isRevoked } from '../own-sessions/owner.js';
import { holderId, type Holder } from '../personal-secrets/state.js';
import type { Tenant } from '../tenants/tenant.js';
import { Tenants } from '../tenants/tenants.js';
import { Retired, UpstreamError } from '../upstream/errors.js';
import { Upstreams } from '../upstream/service/upstreams.js';
import { untilListed } from '../upstream/session/startup.js';
import type { Target } from '../upstream/target.js';
import { DriftChecks, type Check } from './drift-checks.js';
import { judgeListing, type Findings } from './rules/judge.js';

/** The person is refused whatever the tenant's list says, so they wait only briefly for that: longer if it takes a process. */
const SECOND_OPINION_MS = { url: 1000, command: 10_000 };
const MAX_TRIES = 3;

type Wanted = Pick<Served, 'upstream' | 'kind' | 'key'>;

/** How a session fares under the tenant's own credentials shows in the upstream's health. */
const speaksForUpstream = ({ personal, owner }: Target) => !personal && owner?.secrets.length === 0;

interface Judged {
  offer: ListedContracts;
  lapsesAt: number;
  findings: Findings;
}

/** Holds the list on a caller's own session to the pins. It records nothing: one caller's list must not stop the others. */
@Injectable()
export class PersonalChecks {
  /** By the id of each kind. A target is new with each change of its upstream. */
  private readonly judged = memo((_target: Target) => new Map<string, Judged>());
  /** The fingerprint for which each session was last opened anew. */
  private readonly reopened = memo((_upstream: Upstream) => new Map<string, string>());
  private readonly reached = new WeakSet<Upstream>();
  /** No sweep reaches a caller's session, so its first call in each period stands in for one. */
  private readonly trustMs: number;

  constructor(
    private readonly upstreams: Upstreams,
    private readonly ownTargets: OwnTargets,
    private readonly tenants: Tenants,
    private readonly shared: DriftChecks,
    private readonly news: UpstreamNews,
    private readonly costs: CheckCosts,
    { env }: Settings,
  ) {
    this.trustMs = env.PINFOLD_SWEEP_SECONDS * 1000 || Infinity;
  }

  /** Undefined for a caller who uses the tenant's session. Rejects with an UpstreamError if the list can't be had. */
  check(holder: Holder, wanted: Wanted, triesLeft = MAX_TRIES): Promise<Check> | undefined {
    return this.ownTargets
      .of(holder, wanted.upstream)
      ?.then((target) => this.checkOn(target, holder.tenant, wanted))
      .catch(async (error: unknown) => {
        if (!(error instanceof Retired) || triesLeft === 1) throw error;
        // The session was closed under this call, for being idle or by an edit.
        const tenant = await this.tenants.latest(holder.tenant.slug);
        const upstream = tenant.upstreams.get(wanted.upstream.name);
        if (!upstream || isRevoked(tenant, holderId(holder))) throw error;
        const again = this.check({ ...holder, tenant }, { ...wanted, upstream }, triesLeft - 1);
        return again ?? this.shared.check(tenant, upstream, wanted.kind);
      });
  }

  private async checkOn(target: Target, tenant: Tenant, wanted: Wanted): Promise<Check> {
    const { key } = wanted;
    const own = await this.judge(target, tenant, wanted);
    const differs = target.owner && own.findings.get(key)?.state === 'changed';
    if (!differs && !own.isNews) return own;

    // Only the tenant's list can say that it has changed for everyone.
    const asking = this.secondOpinion(own, tenant, wanted).catch(() => undefined);
    const shared = await within(SECOND_OPINION_MS[target.command ? 'command' : 'url'], asking);
    if (!shared) return own;
    if (differs && this.mayBeOutdated('own', { own, shared }, key)) {
      await this.upstreams.end(target);
      return this.judge(target, tenant, wanted);
    }
    return { ...own, upstream: shared.upstream };
  }

  private async judge(target: Target, tenant: Tenant, { upstream, kind, key }: Wanted) {
    const known = this.judged(target).get(kind.id);
    // A list from before this target may predate an approval.
    const list = (maxStalenessMs = 0, trustMs = 0) =>
      this.upstreams
        .list(target, kind, maxStalenessMs, trustMs)
        .catch((error: unknown) => this.fail(error, target, tenant, upstream, kind));
    const askedAt = performance.now();
    const trustMs = isAnnounced(tenant, upstream) ? this.trustMs : 0;
    let listing = await (known ? list(upstream.settings.maxStalenessMs, trustMs) : list());
    if (listing.startup) listing = await untilListed([key], list, listing);
    this.costs.note(tenant, upstream, kind, listing, askedAt);
    const recovering = speaksForUpstream(target) && this.news.answered(tenant, upstream.name, kind, listing);
    if (recovering) await recovering;
    if (speaksForUpstream(target) && !this.reached.has(upstream)) {
      this.reached.add(upstream);
      await this.shared.noteReached(tenant.slug, upstream);
    }
    const now = Date.now();
    if (known?.offer === listing.contracts && known.lapsesAt > now)
      return { listing, target, findings: known.findings, upstream, isNews: false };

    const { findings, lapsesAt } = judgeListing(tenant, upstream, listing, now, kind);
    this.judged(target).set(kind.id, { offer: listing.contracts, findings, lapsesAt });
    const isClean = (each: Findings) => [...each.values()].every(({ state }) => state === 'approved');
    // That a missing contract is back is news too.
    const isNews = !isClean(findings) || (known !== undefined && !isClean(known.findings));
    return { listing, target, findings, upstream, isNews };
  }

  private async fail(error: unknown, target: Target, tenant: Tenant, upstream: Upstream, kind: Kind): Promise<never> {
    if (speaksForUpstream(target) && error instanceof UpstreamError && !(error instanceof Retired)) {
      await this.shared.noteFailure(tenant, upstream, kind, error);
      this.reached.delete(upstream);
    }
    throw this.ownTargets.blame(error, target);
  }

  /** The tenant's process may run older code than the caller's. If it takes no calls, nothing is lost by starting it again. */
  private async secondOpinion(own: Check, tenant: Tenant, { upstream, kind, key }: Wanted): Promise<Check> {
    const shared = await this.shared.check(tenant, upstream, kind, isAnnounced(tenant, upstream));
    const isOnlyForPins = own.target.command && sessionsOf(upstream.settings) === 'caller';
    if (!isOnlyForPins || !this.mayBeOutdated('shared', { own, shared }, key)) return shared;
    await this.upstreams.end(shared.target);
    return this.shared.check(tenant, upstream, kind, true);
  }

  /**
   * Whether the two lists may differ only because that one is on the older session, as after a server's upgrade.
   * It says so once, so that a server which really shows a caller something else is not started over and over.
   */
  private mayBeOutdated(which: 'own' | 'shared', { own, shared }: Record<'own' | 'shared', Check>, key: string) {
    const finding = own.findings.get(key);
    if (finding?.state !== 'changed' || shared.findings.get(key)?.state !== 'approved') return false;
    const older = own.listing.epoch < shared.listing.epoch ? 'own' : 'shared';
    const reopened = this.reopened(own.upstream);
    const id = `${which} ${own.target.owner?.id} ${key}`;
    if (which !== older || reopened.get(id) === finding.offered.fingerprint) return false;
    reopened.set(id, finding.offered.fingerprint);
    return true;
  }
}
