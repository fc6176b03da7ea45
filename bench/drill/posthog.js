import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

/** Stands in for PostHog. `calls` has the time of each tool call that it was told of, by the event's uuid. */
export async function startPostHog() {
  async function receive(request, response) {
    const body = await buffer(request);
    if (posthog.hanging) return;
    const { batch } = JSON.parse(request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body);
    for (const { event, uuid, timestamp } of batch) {
      if (event === '$mcp_tool_call') posthog.calls.set(uuid, Date.parse(timestamp));
    }
    response.end(JSON.stringify({ results: Object.fromEntries(batch.map(({ uuid }) => [uuid, { result: 'ok' }])) }));
  }

  const server = createServer((request, response) => receive(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const posthog = {
    url: `http://127.0.0.1:${server.address().port}`,
    calls: new Map(),
    hanging: false,
    recover() {
      posthog.hanging = false;
      server.closeAllConnections();
    },
    close: () => server.close().closeAllConnections(),
  };
  return posthog;
}
