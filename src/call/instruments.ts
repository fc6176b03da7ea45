import { Injectable } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { noteCallBegun, noteCallEnded } from '../infra/bursts.js';
import { logger } from '../infra/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { Tracer } from '../telemetry/traces/tracer.js';
import { describeSpans } from './describe-spans.js';
import type { AnyAttempt } from './model/attempt.js';
import { Call } from './model/call.js';
import { errorTypeOf, type Outcome } from './model/outcome.js';
import { RefusalPace } from './refusal-pace.js';

/** What is done around every call and decides none: its metrics, its trace, and the pace of bursts and refusals. */
@Injectable()
export class Instruments {
  private readonly pace = new RefusalPace();

  constructor(
    private readonly metrics: Metrics,
    private readonly tracer: Tracer,
  ) {}

  begin(call: Call): void {
    noteCallBegun();
    call.trace = this.tracer.begin?.(call.request.use.method, call.callersTrace);
  }

  end(attempt: AnyAttempt, outcome: Outcome): Outcome | Promise<Outcome> {
    const { call, caller, served } = attempt;
    call.trace?.end(errorTypeOf(outcome), () => describeSpans(attempt));
    if (logger.isLevelEnabled('debug')) {
      const about = { tenant: caller.tenant.slug, upstream: served?.upstream.name };
      logger.debug({ ...call.logFields, ...about, outcome: errorTypeOf(outcome) ?? 'ok' }, 'a call ended');
    }
    noteCallEnded();
    call.time('total', call.startedAt);
    this.metrics.countCall(outcome.kind === 'refused' ? outcome.reason : outcome.kind);
    for (const { phase, from, to } of call.timings) this.metrics.timePhase(phase, to - from);

    // Only now, so that a refusal holds no place among the calls in flight while it waits.
    const isLimited = outcome.kind === 'refused' && outcome.reason === 'rate_limited';
    const delayMs = isLimited ? this.pace.delayMs(caller.tenant.slug, performance.now()) : 0;
    return delayMs > 0 ? sleep(delayMs, outcome) : outcome;
  }
}
