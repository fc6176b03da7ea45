import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { within } from '../../../infra/deadline.js';
import { codeOf } from '../../../infra/failure.js';
import { UpstreamError } from '../../errors.js';
import { ConfinedProcess } from '../../sandbox/confined-process.js';
import type { Program } from '../../sandbox/confinement.js';
import type { ReadBudget } from '../http/read-budget.js';
import type { LineReader } from './line-reader.js';
import { LineWriter } from './line-writer.js';
import { OutputTail } from './output-tail.js';
import { endGroups } from './process-groups.js';
import type { Reaper } from './reaper.js';

/** How long a server gets to leave by itself once its input is closed. */
const EOF_WAIT_MS = 500;
/** Its children may keep its pipes open for ever. */
const LAST_OUTPUT_MS = 250;
const LARGE_CHUNK_BYTES = 32 * 1024;
const STDERR_BURST = { bytes: 4 * 1024 * 1024, pauseMs: 100 };

/** A child process in a process group of its own. */
export class ServerProcess {
  readonly output: OutputTail;
  /** How it ended, as in "exited with code 1". By then its last output has been read. */
  readonly exited: Promise<string>;
  /** Nothing of its group is left. */
  readonly gone: Promise<void>;
  running = true;
  private stopping = false;
  private readonly input: LineWriter;
  private readonly pauses = new Set<object>();

  private constructor(
    private readonly child: ChildProcessWithoutNullStreams,
    private readonly reaper: Reaper,
    readonly secrets: string[],
    readonly confined?: ConfinedProcess,
  ) {
    this.output = new OutputTail(secrets, confined?.denials);
    this.input = new LineWriter(child.stdin);
    this.keepStderr();
    child.stdin.on('error', () => this.stop());
    child.stdout.on('error', () => undefined).on('close', () => this.stop());
    const closed = new Promise((resolve) => child.once('close', resolve));
    this.exited = once(child, 'exit').then(async ([code, signal]) => {
      this.running = false;
      await within(LAST_OUTPUT_MS, closed);
      if (confined) return confined.ended;
      return signal ? `was ended by ${signal}` : `exited with code ${code}`;
    });
    this.gone = this.exited.then(async () => {
      // A sandbox's first process holds the pipes until its last has ended, and may then stay in the group as a zombie.
      await Promise.race([this.endGroup(), ...(confined ? [closed] : [])]);
      for (const pipe of child.stdio) pipe?.destroy();
    });
  }

  /** Rejects with an UpstreamError that says why the command can't run. */
  static async start(
    { file, args, env, cwd }: Program,
    secrets: string[],
    reaper: Reaper,
    startConfined?: () => Promise<ConfinedProcess>,
  ) {
    if (cwd !== undefined && !(await stat(cwd).catch(() => undefined))?.isDirectory()) {
      throw new UpstreamError(`Cannot start in ${JSON.stringify(cwd)}: there is no such folder.`, 'not_sent', 'cwd');
    }
    try {
      const confined = await startConfined?.();
      const child = confined?.child ?? spawn(file, args, { cwd, env, detached: true });
      if (child.pid === undefined) throw (await once(child, 'error'))[0];
      reaper.watch(child.pid);
      return new ServerProcess(child, reaper, secrets, confined);
    } catch (error) {
      throw error instanceof UpstreamError ? error : cannotStart(file, codeOf(error));
    }
  }

  get pid(): number {
    return this.child.pid!;
  }

  get unsentBytes(): number {
    return this.child.stdin.writableLength;
  }

  get takesInput(): boolean {
    return this.running && !this.stopping;
  }

  writeLine(text: string): void {
    if (this.takesInput) this.input.write(text);
  }

  readLines(reader: LineReader, budget: ReadBudget): void {
    const { stdout } = this.child;
    const flow = { pause: () => this.pause(flow), resume: () => this.resume(flow) };
    let holding = false;
    stdout.on('data', (chunk: Buffer) => {
      const began = performance.now();
      reader.read(chunk);
      if (!holding && chunk.length < LARGE_CHUNK_BYTES) return;
      holding = reader.held > 0;
      budget.charge(flow, reader.held, performance.now() - began);
    });
    stdout.on('end', () => reader.endLine()).on('close', () => budget.release(flow));
  }

  /** Reads no more of its output until then. */
  pauseUntil(done: Promise<void>): void {
    this.pause(done);
    void done.then(() => this.resume(done));
  }

  /** Closes its input, then sends SIGTERM, then SIGKILL. */
  stop(): void {
    if (!this.takesInput) return;
    this.stopping = true;
    this.input.end();
    void within(EOF_WAIT_MS, this.exited).then((how) => (how ? undefined : this.endGroup()));
  }

  private pause(reason: object): void {
    this.pauses.add(reason);
    this.child.stdout.pause();
  }

  private resume(reason: object): void {
    if (this.pauses.delete(reason) && this.pauses.size === 0) this.child.stdout.resume();
  }

  private endGroup(): Promise<void> {
    this.reaper.end(this.pid);
    return endGroups([this.pid]);
  }

  /** A flood is read in bursts, so that it slows the server and not the gateway. */
  private keepStderr(): void {
    const { stderr } = this.child;
    let bytes = 0;
    stderr.on('error', () => undefined);
    stderr.on('data', (chunk: Buffer) => {
      this.output.add(chunk);
      if ((bytes += chunk.length + 1024) < STDERR_BURST.bytes) return;
      bytes = 0;
      stderr.pause();
      setTimeout(() => stderr.resume(), STDERR_BURST.pauseMs);
    });
  }
}

function cannotStart(file: string, code: string | undefined): UpstreamError {
  const notFound = /\s/.test(file)
    ? 'command not found. No shell reads it, so its arguments belong in args'
    : "command not found. Give its full path, or put it on the gateway's PATH";
  const causes: Record<string, string> = {
    ENOENT: notFound,
    ENOTDIR: notFound,
    EACCES: 'permission denied. It must be an executable file',
  };
  const cause = causes[code ?? ''];
  // What follows a space may be a pasted argument, which is not for callers to read.
  const name = JSON.stringify(file.replace(/\s.*/s, ' …'));
  return new UpstreamError(`Cannot start ${name}: ${cause ?? code}.`, 'not_sent', cause && 'command');
}
