import { fileURLToPath } from 'node:url';
import { createTenant, startGateway } from '../../test/support/gateway.js';
import { accepts, freePort, launch, untilReady } from '../../test/support/processes.js';
import { createDatabase, startPostgres, startRedis } from '../../test/support/services.js';

/** Everything that a measurement needs, each in a process of its own, on loopback. */
export async function startRig() {
  const [postgres, redis] = await Promise.all([startPostgres({ fsync: true }), startRedis()]);
  const closers = [];

  async function script(name, env) {
    const port = await freePort();
    const child = launch(process.execPath, [fileURLToPath(new URL(name, import.meta.url))], {
      env: { PORT: port, ...env },
    });
    closers.push(() => child.stop('SIGKILL'));
    await untilReady(child, () => accepts(port), name);
    return `http://127.0.0.1:${port}`;
  }

  const origin = await script('upstream.js');
  const upstream = (behaviour) => `${origin}/mcp${behaviour ? `?${new URLSearchParams(behaviour)}` : ''}`;

  return {
    script,
    upstream,
    /** As in production: keys, sweeps, PostgreSQL with fsync, Redis. */
    async gateway(env) {
      const { url } = await createDatabase(postgres.url);
      const gateway = await startGateway({
        env: { DATABASE_URL: url, REDIS_URL: redis.url, PINFOLD_SWEEP_SECONDS: '', ...env },
        nodeArgs: process.env.BENCH_PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${process.env.BENCH_PROFILE}`] : [],
      });
      closers.push(() => gateway.stop().then(gateway.close));
      return gateway;
    },
    /** A tenant that allows all of its upstream's tools. */
    tenant(gateway, behaviour) {
      const allowlist = Array.from({ length: behaviour?.tools ?? 20 }, (_, n) => (n ? `tool_${n}` : 'echo'));
      return createTenant(gateway, { upstream: { url: upstream(behaviour) }, allowlist });
    },
    async close() {
      for (const close of closers.reverse()) await close();
      await Promise.all([postgres.close(), redis.close()]);
    },
  };
}

export const overMcp = (tenant) => ({ url: tenant.mcpUrl, key: tenant.callerKey });

export const overRest = (tenant) => ({
  url: tenant.mcpUrl.replace(/mcp$/, 'api/echo'),
  key: tenant.callerKey,
  rest: true,
});
