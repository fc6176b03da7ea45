import { setTimeout as sleep } from 'node:timers/promises';
import { send } from '../../test/support/http.js';

const PROBE_EVERY_MS = 200;
const PROBE_LIMIT_MS = 1000;

/** Sends callers to the replicas whose /readyz answers 200, as a load balancer does. It never retries a call. */
export async function startBalancer(replicas) {
  const states = new Map();
  let stopped = false;

  /** A slow answer takes the replica out of service, and is still heard when it comes. */
  async function probe(replica) {
    const slow = setTimeout(() => states.get(replica) === 'ready' && states.set(replica, 'slow'), PROBE_LIMIT_MS);
    const state = await send('GET', `${replica.url}/readyz`).then(
      ({ status, body }) => (status === 200 ? 'ready' : body?.code === 'stopping' ? 'gone' : 'unwell'),
      () => 'gone',
    );
    clearTimeout(slow);
    states.set(replica, state);
  }

  async function watch(replica) {
    while (!stopped) await sleep(PROBE_EVERY_MS).then(() => probe(replica));
  }

  await Promise.all(replicas.map(probe));
  replicas.forEach(watch);
  const inState = (state) => replicas.filter((replica) => states.get(replica) === state);
  return {
    isReady: (replica) => states.get(replica) === 'ready',
    /** With none ready it tries those that report a fault, so that callers meet their refusals, and else none. */
    pick() {
      const choices = [inState('ready'), inState('unwell')].find(({ length }) => length > 0) ?? [];
      return choices[Math.floor(Math.random() * choices.length)];
    },
    stop: () => (stopped = true),
  };
}
