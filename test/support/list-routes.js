// Preloaded into a gateway. It prints every route that is registered, and adds one that declares no access rule.
import { subscribe } from 'node:diagnostics_channel';

subscribe('fastify.initialization', ({ fastify }) => {
  fastify.get('/undeclared', () => 'reached');
  const registered = [];
  fastify.addHook('onRoute', (route) => void registered.push({ route, url: route.url }));
  fastify.addHook('onReady', async () => {
    const routes = registered.flatMap(({ route, url }) =>
      [route.method].flat().map((method) => ({ method, url, access: route.config?.access })),
    );
    console.log(`routes ${JSON.stringify(routes)}`);
  });
});
