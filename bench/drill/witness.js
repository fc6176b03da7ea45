import { setTimeout as sleep } from 'node:timers/promises';
import { startUpstream, tool } from '../../test/support/upstream.js';

/** Each replica sends its name in this header, which shows who holds the stream. */
export const REPLICA_HEADER = 'x-replica';

const SLOWEST_TOOL_MS = 60;

/**
 * An upstream that notes in `runs` each call that it runs, and answers with the call's token.
 * With `onStream`, calls get 202 and their answers go on the session's one standalone stream, which can be resumed.
 */
export async function startWitness({ onStream }) {
  const sockets = new Set();
  const streams = new Map();
  let release = 1;

  async function run({ name, arguments: { token } }) {
    witness.runs.push({ tool: name, token, at: performance.now() });
    await sleep(Math.random() * SLOWEST_TOOL_MS);
    return { content: [{ type: 'text', text: token }] };
  }

  function listen(stream, { headers, response }) {
    if (stream.response) return response.writeHead(409).end();
    stream.response = response.writeHead(200, { 'content-type': 'text/event-stream' });
    witness.holder = headers[REPLICA_HEADER];
    response.on('close', () => (stream.response = witness.holder = undefined));
    const missed = stream.events.slice(Number(headers['last-event-id'] ?? stream.events.length));
    response.write(missed.join('') || `id: ${stream.events.length}\ndata:\n\n`);
  }

  async function answerOnStream(stream, { message, response }) {
    response.writeHead(202).end();
    const answer = JSON.stringify({ jsonrpc: '2.0', id: message.id, result: await run(message.params) });
    stream.events.push(`id: ${stream.events.length + 1}\ndata: ${answer}\n\n`);
    stream.response?.write(stream.events.at(-1));
  }

  function intercept(exchange) {
    const { socket } = exchange.request;
    if (!sockets.has(socket)) sockets.add(socket.on('close', () => sockets.delete(socket)));
    witness.requests.length = 0;

    const session = exchange.headers['mcp-session-id'];
    if (!onStream || !witness.sessions.has(session)) return false;
    if (!streams.has(session)) streams.set(session, { events: [] });
    if (exchange.method === 'GET') listen(streams.get(session), exchange);
    else if (exchange.message?.method === 'tools/call') void answerOnStream(streams.get(session), exchange);
    else return false;
    return true;
  }

  const witness = await startUpstream({
    tools: [tool('steady'), tool('shifting')],
    runs: [],
    holder: undefined,
    onCall: run,
    intercept,
    drift: () => witness.change('shifting', { description: `Release ${++release}.` }),
    cutSockets: () => sockets.forEach((socket) => socket.resetAndDestroy()),
  });
  return witness;
}
