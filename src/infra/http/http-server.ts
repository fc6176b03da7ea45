import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { stringifyInSteps } from '../../contracts/large-canonical.js';
import { endOfTurn } from '../bursts.js';
import type { Settings } from '../config/settings.js';
import { stringifyJson } from '../../protocol/json/json.js';
import type { Shutdown } from '../shutdown.js';
import { inSlices } from '../slices.js';
import { BrowserRules } from './browser-rules.js';
import { sendProblem } from './problem.js';
import { toProblem } from './to-problem.js';

export const JSON_TYPE = 'application/json; charset=utf-8';

const EXPOSED_HEADERS = 'Mcp-Session-Id, MCP-Protocol-Version, WWW-Authenticate, Retry-After, ETag';
/** Probes come by whatever name the orchestrator has for the machine. */
const PROBES = new Set(['/healthz', '/readyz']);

/**
 * Fastify, with what every route shares: Host and Origin checks, CORS, no caching, bodies as bytes.
 * The callers' routes register on it directly, which spares them Nest's pipeline.
 */
export class HttpServer {
  readonly adapter: FastifyAdapter;
  readonly fastify: FastifyInstance;

  constructor(settings: Settings, shutdown: Shutdown) {
    this.adapter = new FastifyAdapter({
      bodyLimit: settings.env.PINFOLD_MAX_BODY_BYTES,
      requestTimeout: 60_000,
      // TCP's own probes are enough for a balancer or a NAT that does not read HTTP.
      http: { keepAlive: true, keepAliveInitialDelay: settings.env.PINFOLD_KEEP_ALIVE_SECONDS * 1000 },
      return503OnClosing: false,
      skipMiddie: true,
      routerOptions: { maxParamLength: 4096, ignoreTrailingSlash: true },
      frameworkErrors: (error: Error, _request: FastifyRequest, reply: FastifyReply) =>
        void sendProblem(reply, toProblem(error, settings)),
    });
    this.fastify = this.adapter.getInstance<FastifyInstance>();
    this.fastify.removeAllContentTypeParsers();
    // Fastify caches the parser only of a type that is named.
    for (const type of ['application/json', '*']) {
      this.fastify.addContentTypeParser(type, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
    }
    this.fastify.setReplySerializer((payload) => stringifyJson(payload));

    // An admin's answer can hold megabytes of contracts.
    this.fastify.addHook('preSerialization', ({ params }, reply, payload, done) => {
      const tenant = reply.statusCode < 300 && (params as { tenant?: string }).tenant;
      if (!tenant) return done(null, payload);
      inSlices(tenant, stringifyInSteps(payload as object)).then((text) => {
        void reply.serializer(() => text);
        done(null, payload);
      }, done);
    });

    const rules = new BrowserRules(settings);
    this.fastify.addHook('onRequest', (request, reply, done) => {
      void reply.header('cache-control', 'no-store').header('x-content-type-options', 'nosniff');
      if (shutdown.draining.aborted) void reply.header('connection', 'close');
      const refusal = rules.refusal(request.raw);
      if (refusal && !PROBES.has(request.url)) return void sendProblem(reply, refusal);
      allowOrigin(request, reply);
      if (request.method === 'OPTIONS') return answerPreflight(request, reply);
      if (request.method === 'POST') void endOfTurn().then(() => done());
      else done();
    });
  }
}

function allowOrigin({ headers }: FastifyRequest, reply: FastifyReply): void {
  void reply.header('vary', 'Origin');
  if (headers.origin === undefined) return;
  void reply
    .header('access-control-allow-origin', headers.origin)
    .header('access-control-expose-headers', EXPOSED_HEADERS);
}

function answerPreflight({ headers }: FastifyRequest, reply: FastifyReply): void {
  void reply
    .code(204)
    .header('access-control-allow-methods', 'GET, POST, PUT, PATCH, DELETE, OPTIONS')
    // Echoed, because the Mcp-Param-* headers are named by each tool.
    .header(
      'access-control-allow-headers',
      headers['access-control-request-headers'] ?? 'Authorization, Content-Type, Mcp-Session-Id, MCP-Protocol-Version',
    )
    .header('access-control-max-age', '600')
    .send();
}
