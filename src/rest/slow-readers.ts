import { Injectable } from '@nestjs/common';
import type { ServerResponse } from 'node:http';
import { Settings } from '../platform/config/settings.js';

/** A socket's own buffers take this much at once. */
const SMALL_BYTES = 16 * 1024;
const STALL_MS = 30_000;
/** What a tenant's callers may leave unread on one replica, in upstream messages of the largest size. */
const BACKLOG_MESSAGES = 4;

interface Backlog {
  bytes: number;
  /** Oldest first. */
  responses: Map<ServerResponse, number>;
}

/** An answer stays in memory until its caller has read it, long after the call has left the count of those in flight. */
@Injectable()
export class SlowReaders {
  private readonly backlogs = new Map<string, Backlog>();
  private readonly limit: number;

  constructor({ env }: Settings) {
    this.limit = BACKLOG_MESSAGES * env.PINFOLD_MAX_UPSTREAM_MESSAGE_BYTES;
  }

  /** Call it after a write. It hangs up on a reader that stalls, and on the tenant's oldest when too much is unread. */
  watch(tenant: string, response: ServerResponse): void {
    const unread = response.writableLength;
    if (unread < SMALL_BYTES || response.destroyed) return;
    const backlog = this.backlogs.get(tenant) ?? { bytes: 0, responses: new Map<ServerResponse, number>() };
    this.backlogs.set(tenant, backlog);
    if (!backlog.responses.has(response)) {
      response.setTimeout(STALL_MS, () => response.destroy());
      response.once('close', () => this.release(tenant, response));
    }
    backlog.bytes += unread - (backlog.responses.get(response) ?? 0);
    backlog.responses.set(response, unread);

    for (const oldest of backlog.responses.keys()) {
      if (backlog.bytes <= this.limit) return;
      if (oldest === response) continue;
      // A stream that has caught up since it was counted has done no harm.
      if (oldest.writableLength > 0) oldest.destroy();
      this.release(tenant, oldest);
    }
  }

  private release(tenant: string, response: ServerResponse): void {
    const backlog = this.backlogs.get(tenant);
    if (!backlog) return;
    backlog.bytes -= backlog.responses.get(response) ?? 0;
    backlog.responses.delete(response);
    if (backlog.responses.size === 0) this.backlogs.delete(tenant);
  }
}
