import { Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Settings } from '../platform/config/settings.js';
import { CallerPaths } from '../platform/http/caller-paths.js';
import { HttpServer } from '../platform/http/http-server.js';
import type { Principal } from '../platform/http/principal.js';
import { sendProblem } from '../platform/http/problem.js';
import { toProblem } from '../platform/http/to-problem.js';
import { Callers } from './callers.js';
import { bearerOf } from './keys.js';
import { Principals } from './principals.js';

/** Holds every request to its route's access rule, before the body is read. */
@Injectable()
export class Gate {
  constructor(
    private readonly callers: Callers,
    private readonly principals: Principals,
    private readonly paths: CallerPaths,
    private readonly settings: Settings,
    { fastify }: HttpServer,
  ) {
    fastify.decorateRequest('principal', null);
    fastify.addHook('onRequest', (request, reply, done) => this.check(request, reply, done));
  }

  private check(request: FastifyRequest, reply: FastifyReply, done: () => void): void {
    const rule = request.routeOptions.config.access;
    if (rule === 'public' || request.is404) return done();

    const bearer = bearerOf(request.headers.authorization);
    const slug = this.paths.onlyTenant ?? (request.params as { tenant?: string }).tenant;
    let deciding: Promise<Principal>;
    if (rule === 'caller' && slug !== undefined) {
      request.principal = this.callers.admitAtOnce(slug, bearer) ?? null;
      if (request.principal) return done();
      deciding = this.callers.admit(slug, bearer);
    } else if (rule === undefined || rule === 'caller') {
      deciding = Promise.reject(new Error(`${request.routeOptions.url} declares no usable access rule`));
    } else {
      deciding = this.principals.authorize(rule, slug, bearer);
    }
    deciding.then(
      (principal) => {
        request.principal = principal;
        done();
      },
      (error: unknown) => void sendProblem(reply, toProblem(error, this.settings)),
    );
  }
}
