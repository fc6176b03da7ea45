import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { createTenant, startGateway } from './gateway.js';
import { startUpstream } from './upstream.js';

/** One gateway for a whole file, with `second` if two replicas are asked for. `guarded` gives each test its own tenant and upstream. */
export function useGateway({ replicas = 1, ...options } = {}) {
  const suite = {
    async guarded({ tools, ...settings } = {}) {
      const upstream = await startUpstream(tools && { tools });
      onTestFinished(upstream.close);
      return { upstream, tenant: await createTenant(suite.gateway, { upstream, ...settings }) };
    },
  };
  beforeAll(async () => {
    suite.gateway = await startGateway(options);
    if (replicas === 2) suite.second = await suite.gateway.replica();
  });
  afterAll(() => suite.gateway?.close());
  return suite;
}
