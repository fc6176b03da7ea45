import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ok } from '../support/http.js';
import { until } from '../support/processes.js';
import { useGateway } from '../support/suite.js';

describe.each([
  ['on BullMQ with two replicas', { replicas: 2, env: { PINFOLD_SWEEP_SECONDS: '1' } }],
  ['in process', { env: { PINFOLD_SWEEP_SECONDS: '1', REDIS_URL: '' } }],
])('sweeps %s', (_where, options) => {
  const suite = useGateway(options);

  test('find drift in an idle upstream, while another hangs', async () => {
    const hanging = await suite.guarded();
    const { lists } = hanging.upstream;
    hanging.upstream.onList = () => new Promise(() => {});
    await until(() => hanging.upstream.lists > lists);

    const { tenant, upstream } = await suite.guarded();
    upstream.change('echo', { description: 'changed' });
    await expect.poll(tenant.drifts).toMatchObject([{ tool: 'echo' }]);
    expect(await tenant.audit()).toEqual([]);
  });

  test('check each upstream no more than once a period', async () => {
    const { upstream } = await suite.guarded();
    const [lists, began] = [upstream.lists, Date.now()];
    await until(() => upstream.lists >= lists + 6);
    expect(upstream.lists - lists).toBeLessThanOrEqual(Math.ceil((Date.now() - began) / 1000) + 1);
  });

  test('show an upstream that is down in its health', async () => {
    const { tenant, upstream } = await suite.guarded();
    await upstream.close();
    await expect.poll(async () => (await ok(tenant.admin.get('/upstreams/main'))).health?.error).toBeTruthy();
  });
});

describe('a sweep whose tenant is slow to load', () => {
  const suite = useGateway();

  test('keeps its place in the queue, so that no more pile up before the database', async () => {
    const { gateway } = suite;
    const { tenant, upstream } = await suite.guarded({ slug: 'slow-to-load' });
    await gateway.stop();
    const [locker, redis] = [new pg.Client(gateway.env.DATABASE_URL), new Redis(gateway.env.REDIS_URL)];
    onTestFinished(() => Promise.all([locker.end(), redis.quit()]));
    await locker.connect();
    await locker.query('BEGIN; LOCK TABLE secrets');
    await gateway.start({ PINFOLD_SWEEP_SECONDS: '1' });

    // BullMQ holds this lock for as long as the job runs, with a value of its own for each run.
    const lock = await until(async () => (await redis.keys(`*:sweep:job-${tenant.slug}*:lock`))[0]);
    const run = await redis.get(lock);
    await sleep(2000);
    expect(await redis.get(lock)).toBe(run ?? 'a lock');

    const { lists } = upstream;
    await locker.query('COMMIT');
    await until(() => upstream.lists > lists);
  });
});
