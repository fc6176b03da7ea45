import type { Writable } from 'node:stream';

/** The server starts on these while the rest of a burst is made ready. */
const HEAD_START_LINES = 4;
/** Joining more would only copy it. */
const MAX_JOINED_LENGTH = 64 * 1024;

/** Writes JSON texts as lines. Those of one turn of the event loop are joined, which is cheaper than a corked stream. */
export class LineWriter {
  private waiting = '';
  private linesThisTurn = 0;

  constructor(private readonly output: Writable) {}

  write(json: string): void {
    // In JSON a line break can only be white space.
    this.waiting += `${json.replace(/[\r\n]/g, ' ')}\n`;
    if (++this.linesThisTurn === 1) process.nextTick(() => this.endTurn());
    if (this.linesThisTurn === HEAD_START_LINES || this.waiting.length > MAX_JOINED_LENGTH) this.flush();
  }

  end(): void {
    this.flush();
    this.output.end();
  }

  private endTurn(): void {
    this.linesThisTurn = 0;
    this.flush();
  }

  private flush(): void {
    if (this.waiting !== '') this.output.write(this.waiting);
    this.waiting = '';
  }
}
