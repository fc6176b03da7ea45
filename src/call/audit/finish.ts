import { Injectable } from '@nestjs/common';
import { isDatabaseFailure } from '../../infra/database/failures.js';
import { Problem } from '../../infra/http/problem.js';
import { logger, warnSparingly } from '../../infra/logger.js';
import { followsSend, type CallData } from '../../log/call-entry.js';
import { asksForInput } from '../../protocol/mcp.js';
import type { AnyAttempt } from '../model/attempt.js';
import { Call } from '../model/call.js';
import { STALE, type Answered, type Outcome, type Refusal, type Stale } from '../model/outcome.js';
import * as refusals from '../model/refusals.js';
import { CallLog, NotRecorded } from './call-log.js';
import { RateRefusals } from './rate-refusals.js';

/** Writes how a call ended into the audit. A refusal is stored before the caller hears of it. */
@Injectable()
export class Finish {
  constructor(
    private readonly log: CallLog,
    private readonly rateRefusals: RateRefusals,
  ) {}

  async run(attempt: AnyAttempt, ending: Answered | Refusal): Promise<Outcome | Stale> {
    const { call } = attempt;
    if (ending.kind === 'answered') {
      this.log.closeSoon(attempt, 'call.completed', { outcome: outcomeOf(ending) });
      const { answer, era, isAnswerable, lacks } = ending;
      return { kind: 'answered', answer, era, isAnswerable, lacks, callId: call.id };
    }
    call.trace?.enter('finish');
    if (followsSend(ending.reason)) await this.log.closeUnanswered(attempt, ending);
    else if (!(await this.log.reject(attempt, ending))) return STALE;
    return { ...ending, callId: call.id };
  }

  /** Those of a flood are counted together, under one id. */
  async limited({ request: { caller }, id, storedName }: Call, refusal: Refusal): Promise<Outcome> {
    return {
      ...refusal,
      callId: await this.rateRefusals.record(caller.tenant.slug, caller.actor, { callId: id, ...storedName }),
    };
  }

  /** For what was thrown, which is always before the call was sent. */
  failed(attempt: AnyAttempt, error: unknown): Outcome {
    const { call } = attempt;
    if (error instanceof Problem) {
      // The logs already tell of such a call, so they must tell how it ended. Any other was never let in.
      if (call.effects.wasHeld || attempt.found.admitted) {
        const reason = error.status === 409 || error.status >= 500 ? 'internal_error' : 'access_ended';
        this.log.closeSoon(attempt, 'call.rejected', { reason, detail: error.detail });
      }
      return { kind: 'denied', problem: error };
    }
    const unrecorded = error instanceof NotRecorded || isDatabaseFailure(error);
    if (unrecorded) warnSparingly('a call was refused because it could not be recorded', error, call.logFields);
    else logger.error({ err: error, ...call.logFields }, 'a call failed in the gateway');
    const refusal = (unrecorded ? refusals.auditUnavailable : refusals.internalError)(call);
    this.log.closeSoon(attempt, 'call.rejected', refusal);
    return { ...refusal, callId: call.id };
  }
}

function outcomeOf({ answer, era }: Answered): CallData['outcome'] {
  if (answer.kind === 'error') return 'upstream_error';
  if (asksForInput(answer.value, era)) return 'input_required';
  return answer.value.isError === true ? 'tool_error' : 'ok';
}
