interface Flow {
  pause(): unknown;
  resume(): unknown;
}

interface Share {
  bytes: number;
}

const HELD_BYTES = 16 * 1024 * 1024;
const WINDOW_MS = 100;
const BUSY_MS = 20;

/**
 * One tenant's share of memory and time for reading long responses. Past it, sockets are paused and nothing is lost.
 * Short responses never come here.
 */
export class ReadBudget {
  /** The bytes of each unfinished message, oldest first. The oldest may always grow, so that all end in turn. */
  private readonly held = new Set<Share>();
  /** Flows as keys of `held` would take each call's result to the old heap, for the reason given at TransientMap. */
  private readonly shares = new WeakMap<Flow, Share>();
  private readonly paused = new Set<Flow>();
  private total = 0;
  private windowStart = 0;
  private busyMs = 0;
  private timer: NodeJS.Timeout | undefined;

  /** Reports a chunk that took `ms` to handle, and leaves `bytes` waiting for the rest of their message. */
  charge(flow: Flow, bytes: number, ms: number): void {
    this.hold(flow, bytes);
    const now = performance.now();
    if (now - this.windowStart > WINDOW_MS) [this.windowStart, this.busyMs] = [now, 0];
    this.busyMs += ms;
    if (this.busyMs <= BUSY_MS && this.hasRoomFor(flow)) return;
    flow.pause();
    this.paused.add(flow);
    this.timer ??= setTimeout(() => this.resume(), WINDOW_MS);
  }

  release(flow: Flow): void {
    this.hold(flow, 0);
    this.paused.delete(flow);
  }

  private hold(flow: Flow, bytes: number): void {
    const share = this.shares.get(flow) ?? { bytes: 0 };
    this.shares.set(flow, share);
    this.total += bytes - share.bytes;
    share.bytes = bytes;
    if (bytes > 0) this.held.add(share);
    else this.held.delete(share);
  }

  private hasRoomFor(flow: Flow): boolean {
    if (this.total <= HELD_BYTES) return true;
    const share = this.shares.get(flow);
    return !share?.bytes || this.held.values().next().value === share;
  }

  private resume(): void {
    this.timer = undefined;
    [this.windowStart, this.busyMs] = [performance.now(), 0];
    for (const flow of [...this.paused]) {
      if (this.busyMs <= BUSY_MS && this.hasRoomFor(flow) && this.paused.delete(flow)) flow.resume();
    }
    if (this.paused.size > 0) this.timer ??= setTimeout(() => this.resume(), WINDOW_MS);
  }
}
