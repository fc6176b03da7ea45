import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { callerOf, type Caller } from '../../access/caller.js';
import { servedTo } from '../../access/scope.js';
import { errorTypeOf, type Outcome } from '../../call/model/outcome.js';
import { Pipeline } from '../../call/pipeline.js';
import { CALL_TOOL } from '../../contracts/kinds/tool.js';
import { Cancellation } from '../../infra/cancellation.js';
import { Settings } from '../../infra/config/settings.js';
import { CallerPaths } from '../../infra/http/caller-paths.js';
import { HttpServer } from '../../infra/http/http-server.js';
import { Problem, problemText } from '../../infra/http/problem.js';
import { toProblem } from '../../infra/http/to-problem.js';
import { parseBody, refuseBody } from '../../infra/http/validation.pipe.js';
import { isJsonObject, stringifyJson, type JsonObject } from '../../protocol/json/json.js';
import { LARGE_TEXT } from '../../protocol/json/large.js';
import { Telemetry } from '../../telemetry/telemetry.js';
import { fourTools } from '../../toolsets/search/four-tools.js';
import { parseLargeBody } from '../large-body.js';
import { PaddedJson } from '../padded-json.js';
import { isSearchCall, stepOf, type SearchStep } from '../search-tools.js';
import { sendJson, type Piece } from '../send-json.js';
import { SlowReaders } from '../slow-readers.js';
import { openApiDocument } from './openapi.js';
import { resultOf } from './outcomes.js';

/** A tool's name is the rest of the path, because it may hold a slash. */
type CallRoute = { Params: { '*': string } };

const PREFERS_KEEP_ALIVE = /(^|,)\s*keep-alive\s*(,|$)/i;

/** Tools as plain HTTP endpoints. */
@Injectable()
export class RestRoutes implements OnModuleInit {
  /** By list of tools, which is a new one whenever the tools or the toolset change. */
  private readonly documents = new WeakMap<object, string>();

  constructor(
    private readonly http: HttpServer,
    private readonly paths: CallerPaths,
    private readonly settings: Settings,
    private readonly pipeline: Pipeline,
    private readonly telemetry: Telemetry,
    private readonly slowReaders: SlowReaders,
  ) {}

  onModuleInit(): void {
    // `/t/:tenant` in the gateway. access/route-guard.ts has found the caller before a handler runs.
    const options = { config: { access: 'caller' as const } };
    for (const prefix of this.paths.servingPrefixes) {
      this.http.fastify
        .post<CallRoute>(`${prefix}/api/*`, options, (request, reply) => this.call(request, reply))
        .get(`${prefix}/openapi.json`, options, (request, reply) => this.describe(request, reply));
    }
  }

  private async call(request: FastifyRequest<CallRoute>, reply: FastifyReply): Promise<FastifyReply> {
    const startedAt = performance.now();
    const caller = callerOf(request);
    const tenant = caller.tenant.slug;
    const name = request.params['*'];
    const cancellation = new Cancellation();
    const cancel = () => cancellation.cancel();

    reply.raw.on('close', cancel);
    const args = await this.argumentsOf(request, tenant);
    const step: SearchStep = isSearchCall(caller, name)
      ? await stepOf(caller, name, args)
      : { call: { name, arguments: args } };
    if ('result' in step)
      return this.send(reply.code(step.result.isError ? 422 : 200), tenant, stringifyJson(step.result));
    const tool = step.call.name;

    // Only on request, because a padded answer can't tell a failure by its status.
    const padding = PREFERS_KEEP_ALIVE.test(String(request.headers.prefer))
      ? new PaddedJson(reply, this.settings.env.PINFOLD_KEEP_ALIVE_SECONDS * 1000)
      : undefined;

    const outcome = await this.pipeline.run({
      arrival: { headers: request.headers },
      caller,
      use: CALL_TOOL,
      name: tool,
      arguments: step.call.arguments,
      via: step.call.via,
      cancellation,
    });
    reply.raw.off('close', cancel);
    this.telemetry.record({
      tenant,
      envelope: 'rest',
      method: 'tools/call',
      tool,
      durationMs: performance.now() - startedAt,
      errorType: errorTypeOf(outcome),
    });

    if (padding?.stop()) return this.endPadded(reply, tenant, outcome);
    const result = resultOf(outcome);
    return this.send(reply.code(result.value.isError === true ? 422 : 200), tenant, ...(result.bytes ?? [result.text]));
  }

  private describe(request: FastifyRequest, reply: FastifyReply): void {
    const caller = callerOf(request);
    const tools = servedTo(caller, 'tool');
    const document = this.documents.get(tools) ?? this.documentFor(caller);
    this.documents.set(tools, document);
    void this.send(reply, caller.tenant.slug, document);
  }

  private documentFor(caller: Caller): string {
    const { slug, name, version } = caller.tenant;
    const [{ toolset }, tools] = [caller, servedTo(caller, 'tool')];
    const document = openApiDocument({
      title: toolset ? `The toolset ${toolset.name} of ${name}` : `Tools of ${name}`,
      version: String(version),
      serverUrl: this.paths.url(slug, '', toolset?.name),
      contracts: toolset?.search ? fourTools(tools) : tools.map(({ contract }) => contract),
    });
    return stringifyJson(document);
  }

  private async argumentsOf({ body }: FastifyRequest, tenant: string): Promise<JsonObject> {
    if (!(body instanceof Buffer) || body.length === 0) return {};
    const reading = { maxDepth: this.settings.env.PINFOLD_MAX_JSON_DEPTH, isPayload: () => true };
    const parsed =
      (body.length > LARGE_TEXT
        ? await parseLargeBody(tenant, body, reading).catch(refuseBody)
        : parseBody(body, this.settings)) ?? {};
    if (isJsonObject(parsed)) return parsed;
    throw new Problem(400, 'invalid_arguments', "The body must be a JSON object: the tool's arguments.");
  }

  private endPadded(reply: FastifyReply, tenant: string, outcome: Outcome): FastifyReply {
    try {
      reply.raw.end(resultOf(outcome).text);
    } catch (error) {
      reply.raw.end(problemText(toProblem(error, this.settings)));
    }
    this.slowReaders.watch(tenant, reply.raw);
    return reply;
  }

  private send(reply: FastifyReply, tenant: string, ...json: Piece[]): FastifyReply {
    sendJson(reply, reply.statusCode, json);
    this.slowReaders.watch(tenant, reply.raw);
    return reply;
  }
}
