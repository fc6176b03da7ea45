import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { Cancellation } from '../../infra/cancellation.js';
import { Coordination } from '../../infra/coordination/coordination.js';
import { TransientMap } from '../../infra/transient-map.js';
import type { Id } from '../../protocol/json-rpc.js';
import { stringifyJson } from '../../protocol/json/json.js';
import type { Exchange } from './exchange/exchange.js';

const CHANNEL = 'caller-cancelled';
/** Every replica hears each cancellation, so a caller must not be able to make one large. */
const MAX_KEY_LENGTH = 2048;

interface Running {
  exchange: Exchange;
  id: Id;
  cancellation: Cancellation;
  key: string | undefined;
}

/** Carries `notifications/cancelled` to the call that it names, on whichever replica that runs. */
@Injectable()
export class Cancellations implements OnModuleInit {
  /** By tenant. Few calls are cancelled, so a key is spelled out only when one is. */
  private readonly running = new Map<string, TransientMap<number, Running>>();
  private tracked = 0;

  constructor(private readonly coordination: Coordination) {}

  onModuleInit(): Promise<void> {
    return this.coordination.subscribe(CHANNEL, (key) => {
      const running = this.running.get(key.slice(0, key.indexOf('\n')))?.values() ?? [];
      const calls = [...running].filter((call) => (call.key ??= keyOf(call.exchange, call.id)) === key);
      // Callers that share a key and have no session may use one id at once, and there is no telling whose call is meant.
      if (calls.length === 1) calls[0]!.cancellation.cancel();
    });
  }

  /** Returns what to call when the call has ended. */
  track(exchange: Exchange, id: Id, cancellation: Cancellation): () => void {
    const { slug } = exchange.caller.tenant;
    if (!this.running.has(slug)) this.running.set(slug, new TransientMap());
    const running = this.running.get(slug)!;
    const number = this.tracked++;
    running.set(number, { exchange, id, cancellation, key: undefined });
    return () => running.delete(number);
  }

  async cancel(exchange: Exchange, id: Id): Promise<void> {
    const key = keyOf(exchange, id);
    if (key.length <= MAX_KEY_LENGTH) await this.coordination.publish(CHANNEL, key);
  }
}

/** The identity comes last, as the only part that could hold a line break. */
function keyOf({ caller, session = '' }: Exchange, id: Id): string {
  return `${caller.tenant.slug}\n${session}\n${stringifyJson(id)}\n${caller.identity}`;
}
