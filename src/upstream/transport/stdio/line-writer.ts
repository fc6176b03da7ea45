import type { Writable } from 'node:stream';

/** Joining more would only copy it. */
const MAX_JOINED_LENGTH = 64 * 1024;

/** Writes JSON texts as lines. Those of one turn of the event loop are joined, which is cheaper than a corked stream. */
export class LineWriter {
  private waiting = '';

  constructor(private readonly output: Writable) {}

  write(json: string): void {
    if (this.waiting === '') process.nextTick(() => this.flush());
    // In JSON a line break can only be white space.
    this.waiting += `${json.replace(/[\r\n]/g, ' ')}\n`;
    if (this.waiting.length > MAX_JOINED_LENGTH) this.flush();
  }

  end(): void {
    this.flush();
    this.output.end();
  }

  private flush(): void {
    if (this.waiting !== '') this.output.write(this.waiting);
    this.waiting = '';
  }
}
