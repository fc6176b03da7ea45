import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export const scratchFolder = () => mkdtempSync(join(tmpdir(), 'pinfold-test-'));

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill(child.lastResort)));

/** A child process whose output is kept in `out` and `err`. It does not outlive this one. */
export function launch(command, args, { lastResort = 'SIGKILL', ...options } = {}) {
  const child = Object.assign(spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options }), {
    out: '',
    err: '',
    lastResort,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      child.kill('SIGCONT');
      return child.exited;
    },
  });
  child.stdout?.setEncoding('utf8').on('data', (text) => (child.out += text));
  child.stderr?.setEncoding('utf8').on('data', (text) => (child.err += text));
  running.add(child);
  child.exited = once(child, 'close').then(([code]) => (running.delete(child), code));
  return child;
}

/** Polls until `condition` gives something truthy, and returns that. */
export async function until(condition, what = 'a condition', timeoutMs = 60_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

/** The same, but it gives up with the child's output if that exits first. */
export function untilReady(child, condition, what) {
  return until(
    () => {
      if (child.exitCode === null && child.signalCode === null) return condition();
      return child.exited.then(() => Promise.reject(new Error(`${what} exited:\n${child.out}${child.err}`)));
    },
    what,
    150_000,
  );
}

// A port stays unbound while its server starts or restarts, so each test worker has its own, and gives none out twice.
const PORTS_A_WORKER = 4000;
const FIRST_PORT = 12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 5) * PORTS_A_WORKER;
const handedOut = new Set();

/** Below the range that the system gives to outgoing connections, so it stays free across a restart. */
export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORTS_A_WORKER);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const server = createServer().listen(port, '127.0.0.1');
    if (await once(server, 'listening').catch(() => false))
      return new Promise((done) => server.close(() => done(port)));
  }
}

export async function accepts(port) {
  const socket = connect(port, '127.0.0.1');
  return Boolean(
    await once(socket, 'connect')
      .catch(() => false)
      .finally(() => socket.destroy()),
  );
}
