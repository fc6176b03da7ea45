import { Injectable } from '@nestjs/common';
import { newId } from '../platform/ids.js';
import type { Actor, Draft } from '../platform/log/entry.js';
import { Log } from '../platform/log/log.js';
import { Shutdown } from '../platform/shutdown.js';
import type { CallData } from './call-entry.js';

const TALLY_MS = 5000;

interface Tally {
  tenant: string;
  actor: Actor;
  data: CallData & { count: number };
}

/**
 * Records refusals by rate so that a flood can't fill the log. A caller's first is stored before it is told.
 * Those that follow are counted, share a call id, and become one entry every few seconds.
 */
@Injectable()
export class RateRefusals {
  private readonly tallies = new Map<string, Tally>();

  constructor(
    private readonly log: Log,
    shutdown: Shutdown,
  ) {
    setInterval(() => this.flush(), TALLY_MS).unref();
    shutdown.onStop(() => this.flush());
  }

  /** The call id under which the refusal is, or will be, in the audit. */
  async record(tenant: string, actor: Actor, { callId, tool }: CallData): Promise<string> {
    const key = `${tenant} ${actor.id}`;
    const tally = this.tallies.get(key);
    if (tally) {
      tally.data.tool = tally.data.count++ === 0 || tally.data.tool === tool ? tool : '*';
      return tally.data.callId;
    }
    this.tallies.set(key, { tenant, actor, data: emptyCount() });
    const first = rejection(actor, { callId, tool, reason: 'rate_limited', count: 1 });
    await this.log.appendAudit(tenant, first);
    return callId;
  }

  private flush(): void {
    for (const [key, tally] of this.tallies) {
      if (tally.data.count === 0) this.tallies.delete(key);
      else this.log.appendAuditSoon(tally.tenant, rejection(tally.actor, tally.data));
      tally.data = emptyCount();
    }
  }
}

const emptyCount = (): Tally['data'] => ({ callId: newId('call'), tool: '*', reason: 'rate_limited', count: 0 });

const rejection = (actor: Actor, data: CallData): Draft => ({ type: 'call.rejected', actor, data });
