import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createTenant, startGateway } from './support/gateway.js';
import { ok } from './support/http.js';
import { startUpstream } from './support/upstream.js';

let gateway, upstream;
beforeAll(async () => ([gateway, upstream] = await Promise.all([startGateway(), startUpstream()])));
afterAll(() => Promise.all([gateway.close(), upstream.close()]));

const seqs = (entries) => entries.map(({ seq }) => seq);

describe('events', () => {
  test('are listed newest first, a page at a time, without the hash of a key', async () => {
    const tenant = await createTenant(gateway, { upstream });
    const all = await tenant.events();
    expect(seqs(all)).toEqual([6, 5, 4, 3, 2, 1]);
    expect(all.at(-1)).toEqual({
      seq: 1,
      at: expect.stringMatching(/Z$/),
      type: 'tenant.created',
      actor: { id: 'operator', name: 'operator' },
      data: { name: tenant.slug },
    });
    const issued = await tenant.events({ type: 'key.issued' });
    expect(issued.map(({ data }) => [data.role, data.hash])).toEqual([
      ['caller', undefined],
      ['admin', undefined],
    ]);

    const first = await ok(tenant.admin.get('/events?limit=3'));
    await ok(tenant.admin.put('/secrets/later', { value: 'x' }));
    const second = await ok(tenant.admin.get(`/events?limit=3&cursor=${first.nextCursor}`));
    expect([...first.data, ...second.data]).toEqual(all);
    expect(second.nextCursor).toBeNull();
  });

  test('since and until include their ends, wherever they fall', async () => {
    const tenant = await createTenant(gateway, { upstream });
    for (const name of ['a', 'b', 'c'])
      await sleep(3).then(() => ok(tenant.admin.put(`/secrets/${name}`, { value: 'x' })));
    const all = await tenant.events();
    const times = all.flatMap(({ at }) => [-1, 0, 1].map((ms) => new Date(Date.parse(at) + ms).toISOString()));
    for (const time of new Set(times)) {
      expect(await tenant.events({ since: time })).toEqual(all.filter(({ at }) => at >= time));
      expect(await tenant.events({ until: time })).toEqual(all.filter(({ at }) => at <= time));
    }
  });

  test('of a deleted tenant stay open to the operator', async () => {
    const { slug } = await createTenant(gateway);
    await ok(gateway.operator.delete(`/v1/tenants/${slug}`));
    expect((await ok(gateway.operator.get(`/v1/tenants/${slug}/events`))).data[0].type).toBe('tenant.deleted');
    expect((await ok(gateway.operator.get(`/v1/tenants/${slug}/audit`))).data).toEqual([]);
    expect((await gateway.operator.get('/v1/tenants/never-made/events')).status).toBe(404);
  });
});

test.each(['limit=0', 'cursor=nonsense', 'since=yesterday', 'reason=mood', 'colour=red'])(
  'the query %s is refused by name',
  async (query) => {
    const { status, body } = await (await createTenant(gateway)).admin.get(`/audit?${query}`);
    expect([status, body.errors[0].field]).toEqual([422, query.split('=')[0]]);
  },
);
