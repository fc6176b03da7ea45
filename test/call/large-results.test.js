import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { ok } from '../support/http.js';
import { modern, toolCall } from '../support/mcp.js';
import { useGateway } from '../support/suite.js';
import { on, said } from '../support/upstream-kinds.js';

const suite = useGateway({ env: { PINFOLD_KEEP_ALIVE_SECONDS: '1' } });

const WORDS = 'Grüße, 用户 😀 and more. '.repeat(3000);
const RESULT = `{ "content": [{"type":"text", "text":"${WORDS}\\u00e9"}], "n": 1.0 }`;
const responseWith = (result) => `{"jsonrpc":"2.0","id":7,"result":${result}}`;
const overMcp = (tenant) => tenant.caller.post('/mcp', toolCall(7, 'echo'));

describe('a large result that nothing edits', () => {
  const ways = {
    'in one piece': (response, bytes) => response.end(bytes),
    'behind a byte order mark': (response, bytes) => response.end(Buffer.concat([Buffer.from('\ufeff'), bytes])),
    compressed: (response, bytes) => response.setHeader('content-encoding', 'gzip').end(gzipSync(bytes)),
    'in pieces that end inside a character': (response, bytes) => {
      const cuts = [0, bytes.indexOf('用') + 1, bytes.indexOf('😀') + 2, bytes.lastIndexOf('用') + 2];
      cuts.forEach((from, n) => response.write(bytes.subarray(from, cuts[n + 1])));
      response.end();
    },
  };

  test.each(Object.keys(ways))('arrives as it was written, when it came %s', async (way) => {
    const { upstream, tenant } = await suite.guarded();
    upstream.intercept = on('tools/call', ({ message, response }) => {
      const answer = `{"用":"é","jsonrpc":"2.0","result": ${RESULT} ,"id":${message.id},"户":"用"}`;
      ways[way](response.setHeader('content-type', 'application/json'), Buffer.from(answer));
    });
    expect((await tenant.call('echo')).text).toBe(RESULT);
    expect((await overMcp(tenant)).text).toBe(responseWith(RESULT));
  });

  test('arrives as it was written after the spaces that kept its connection open', async () => {
    const { upstream, tenant } = await suite.guarded();
    upstream.onCall = () => sleep(1500, RESULT);
    const [mcp, rest] = await Promise.all([
      overMcp(tenant),
      tenant.caller.post('/api/echo', {}, { prefer: 'keep-alive' }),
    ]);
    expect([mcp.text[0], rest.text[0]].join('').trim()).toBe('');
    expect([mcp.text.trimStart(), rest.text.trimStart()]).toEqual([responseWith(RESULT), RESULT]);
  });

  test("gets what the caller's newer protocol needs", async () => {
    const { upstream, tenant } = await suite.guarded();
    upstream.onCall = () => said(WORDS);
    const { body, headers } = modern('tools/call', { name: 'echo' });
    const { result } = await ok(tenant.caller.post('/mcp', body, headers));
    expect(result).toMatchObject({ ...said(WORDS), resultType: 'complete' });
  });
});

describe('a large result is sent as edited', () => {
  async function textsFrom({ upstream, tenant }, text) {
    upstream.onCall = () => said(text);
    const results = [await ok(tenant.call('echo')), (await ok(overMcp(tenant))).result];
    return results.map(({ content }) => content[0].text);
  }

  test('by a mask', async () => {
    const guarded = await suite.guarded({ results: { mask: ['email'] } });
    expect(await textsFrom(guarded, `${WORDS}ann@example.com`)).toEqual(Array(2).fill(`${WORDS}[email]`));
  });

  test("for the upstream's own credential", async () => {
    const guarded = await suite.guarded();
    const { upstream, tenant } = guarded;
    await ok(tenant.admin.put('/secrets/token', { value: 'hunter2-hunter2' }));
    const headers = { 'X-Key': '{secret:token}' };
    await ok(tenant.admin.put('/upstreams/main', { url: upstream.url, headers, allowlist: ['echo'] }));
    expect(await textsFrom(guarded, `${WORDS}hunter2-hunter2`)).toEqual(Array(2).fill(`${WORDS}[redacted]`));
  });

  test('for its length', async () => {
    const guarded = await suite.guarded({ results: { maxBytes: 50_000 } });
    for (const text of await textsFrom(guarded, `${WORDS}The end.`)) {
      expect(text).toContain('Grüße');
      expect(text).not.toContain('The end.');
    }
  });
});
