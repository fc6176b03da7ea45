import { McpServer as LegacyServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { createParser } from 'eventsource-parser';
import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { startUpstream } from './upstream.js';

export const never = () => new Promise(() => {});
export const said = (text) => ({ content: [{ type: 'text', text }] });
export const event = (message) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;
export const openStream = (response) => {
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  return response;
};
export const sendJson = (response, status, message) =>
  response
    .writeHead(status, { 'content-type': 'application/json' })
    .end(JSON.stringify({ jsonrpc: '2.0', ...message }));

/** The requests that an upstream has had with this JSON-RPC or HTTP method. */
export const seen = (upstream, method) =>
  upstream.requests.filter((exchange) => (exchange.message?.method ?? exchange.method) === method);

/** An `intercept` that takes over one JSON-RPC or HTTP method. */
export const on = (method, handle) => async (exchange) =>
  (exchange.message?.method ?? exchange.method) === method && (await handle(exchange), true);

/** A `startUpstream` that closes with the running test. */
export async function plainUpstream(options) {
  const upstream = await startUpstream(options);
  onTestFinished(upstream.close);
  return upstream;
}

/**
 * Refuses a second `initialize` and a second standalone stream, as a Node server with one transport does.
 * `push` sends an event on the stream, which replays after a Last-Event-ID. With `answerOnStream`, requests get 202.
 */
export function singleSessionUpstream(options) {
  const history = [];
  async function intercept({ method, headers, message, response }) {
    const upstream = await starting;
    if (message?.method === 'initialize' && upstream.sessions.size > 0) {
      return sendJson(response, 400, { id: null, error: { code: -32600, message: 'Server already initialized' } });
    }
    if (!upstream.sessions.has(headers['mcp-session-id'])) return false;
    if (method === 'GET') {
      if (upstream.stream) return response.writeHead(409).end();
      upstream.stream = openStream(response).on('close', () => (upstream.stream = undefined));
      upstream.streamsOpened++;
      if (headers['last-event-id']) response.write(history.slice(Number(headers['last-event-id'])).join(''));
      return true;
    }
    if (!upstream.answerOnStream || !message?.method?.startsWith('tools/')) return false;
    response.writeHead(202).end();
    if (message.method === 'tools/call') upstream.calls.push(message.params);
    const result = message.method === 'tools/call' ? await upstream.onCall(message.params) : { tools: upstream.tools };
    upstream.push({ id: message.id, result });
    return true;
  }
  const starting = plainUpstream({
    intercept,
    streamsOpened: 0,
    push(message) {
      history.push(`id: ${history.length + 1}\n${event(message)}`);
      this.stream?.write(history.at(-1));
    },
    ...options,
  });
  return starting;
}

/** The 1.x SDK's own server on a single transport. `define` registers its tools. */
export async function legacySdkUpstream(define, transportOptions) {
  const server = new LegacyServer({ name: 'legacy', version: '1' });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, ...transportOptions });
  define(server);
  await server.connect(transport);
  return plainUpstream({
    intercept: ({ request, response, message }) => transport.handleRequest(request, response, message).then(() => true),
  });
}

/** The 2.x SDK's own handler, around the server that `create` makes. */
export async function modernSdkUpstream(create, handlerOptions) {
  const handler = createMcpHandler(create, handlerOptions);
  async function intercept({ method, url, headers, text, response }) {
    const closed = new AbortController();
    response.on('close', () => closed.abort());
    const request = new Request(`http://127.0.0.1${url}`, {
      method,
      headers,
      body: text || undefined,
      signal: closed.signal,
    });
    const answer = await handler.fetch(request);
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    return response.end();
  }
  return plainUpstream({ intercept, handler });
}

/** An MCP call that asks for progress. `messages` fills as they arrive, and `done` resolves at the end. */
export function callWithProgress(tenant, name, { id = 1, token = 'token', headers, signal } = {}) {
  const messages = [];
  const done = (async () => {
    const response = await fetch(tenant.mcpUrl, {
      method: 'POST',
      signal,
      headers: {
        authorization: `Bearer ${tenant.callerKey}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id,
        method: 'tools/call',
        params: { name, arguments: {}, _meta: { progressToken: token } },
      }),
    });
    if (!response.headers.get('content-type')?.includes('event-stream')) {
      return void messages.push(await response.json().catch(() => undefined));
    }
    const parser = createParser({ onEvent: ({ data }) => data && messages.push(JSON.parse(data)) });
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text);
  })();
  return { messages, done };
}
