import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { countersOf, hasQuota } from '../../access/counters.js';
import { Quotas } from '../../access/quotas.js';
import { RateLimits } from '../../access/rate-limits.js';
import { Shutdown } from '../../infra/shutdown.js';
import { Log } from '../../log/log.js';
import { followsSend } from '../../log/call-entry.js';
import { notRecorded } from '../audit/call-log.js';
import { Call } from '../model/call.js';
import type { Outcome, Refusal } from '../model/outcome.js';
import * as refusals from '../model/refusals.js';

type Place = 'inFlight' | 'waiting';

/** The cap on a tenant's calls in flight, then the rates, and then the quotas. */
@Injectable()
export class Limit {
  constructor(
    private readonly limits: RateLimits,
    private readonly quotas: Quotas,
    private readonly log: Log,
    shutdown: Shutdown,
  ) {
    // A call whose caller has left still has an entry to write.
    shutdown.onStop(async () => {
      for (let waits = 0; !limits.idle && waits < 100; waits++) await sleep(20);
    });
  }

  /** `leave` must follow. Undefined at once for a caller without a rate or a quota. */
  enter(call: Call): Promise<Refusal | undefined> | Refusal | undefined {
    const crowded = this.limits.inFlight.enter(call.request.caller.tenant.slug);
    call.effects.inFlight = !crowded;
    this.log.runningCalls.set(call.id, call.id);
    if (crowded) return refusals.rateLimited(crowded);
    return hasQuota(call.request.caller) ? this.takeRateAndQuota(call) : this.takeRate(call);
  }

  /** A call that was never sent has used no quota. */
  async giveBackUnused({ request, effects: { counted } }: Call, outcome: Outcome): Promise<void> {
    const mayHaveRun = outcome.kind === 'answered' || (outcome.kind === 'refused' && followsSend(outcome.reason));
    if (counted && !mayHaveRun) await this.quotas.giveBack(request.caller, counted);
  }

  leave(call: Call): void {
    this.log.runningCalls.delete(call.id);
    const { slug } = call.request.caller.tenant;
    if (call.effects.inFlight) this.limits.inFlight.leave(slug);
    if (call.effects.isWaiting) this.limits.waiting.leave(slug);
  }

  /** A call that waits for a person gives up its place in flight, so that it keeps no other call out. */
  standAside(call: Call): Refusal | undefined {
    return call.effects.isWaiting ? undefined : this.move(call, 'inFlight', 'waiting');
  }

  /** Before such a call goes on. */
  stepBackIn(call: Call): Refusal | undefined {
    return this.move(call, 'waiting', 'inFlight');
  }

  private move({ request, effects }: Call, from: Place, to: Place): Refusal | undefined {
    const { slug } = request.caller.tenant;
    const crowded = this.limits[to].enter(slug);
    if (crowded) return refusals.rateLimited(crowded);
    this.limits[from].leave(slug);
    effects.inFlight = to === 'inFlight';
    effects.isWaiting = to === 'waiting';
    return undefined;
  }

  private takeRate({ request }: Call): Promise<Refusal | undefined> | undefined {
    return this.limits.take(request.caller)?.then((limited) => limited && refusals.rateLimited(limited));
  }

  private async takeRateAndQuota(call: Call): Promise<Refusal | undefined> {
    const { caller } = call.request;
    const counters = countersOf(caller, new Date());
    // Asked first, or a caller who retries all day would use up the tenant's rate.
    const known = await this.quotas.stillExhausted(caller, counters).catch(notRecorded);
    if (known) return refusals.overQuota(known);
    const limited = await this.takeRate(call);
    if (limited) return limited;
    const exhausted = await this.quotas.take(caller, counters).catch(notRecorded);
    if (exhausted) return refusals.overQuota(exhausted);
    call.effects.counted = counters;
    return undefined;
  }
}
