import { Controller, Get, Param, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Documented } from '../platform/http/documented.js';
import { time } from '../platform/http/fields.js';
import { Problem } from '../platform/http/problem.js';
import { Requires } from '../platform/http/requires.js';
import { jsonObject } from '../platform/json/schemas.js';
import { Surfaces } from './surfaces.js';
import { verification, Verifier } from './verifier.js';

const keptHead = z
  .string()
  .regex(/^\d{1,15}:[0-9a-f]{64}$/, 'must be SEQ:HASH, from the heads of an earlier verification')
  .transform((text) => ({ seq: parseInt(text, 10), hash: text.slice(-64) }));

const verifyQuery = z.strictObject({ events: keptHead.optional(), audit: keptHead.optional() });
const surfaceQuery = z.strictObject({ at: time.optional() });

@Controller('v1/tenants/:tenant')
export class HistoryController {
  constructor(
    private readonly surfaces: Surfaces,
    private readonly verifier: Verifier,
  ) {}

  @Get('surface')
  @Requires('admin')
  @Documented('The contracts that were served at a time, or now', 200, z.object({ tools: z.array(jsonObject) }))
  async surface(@Param('tenant') slug: string, @Query({ schema: surfaceQuery }) { at }: z.output<typeof surfaceQuery>) {
    return { tools: await this.surfaces.toolsAt(slug, at) };
  }

  @Get('verify')
  @Requires('admin')
  @Documented('Check that no entry of either log was altered or removed', 200, verification)
  verify(
    @Param('tenant') slug: string,
    @Query({ schema: verifyQuery }) kept: z.output<typeof verifyQuery>,
    @Res({ passthrough: true }) reply: FastifyReply,
  ) {
    const waiting = new AbortController();
    reply.raw.once('close', () => waiting.abort(new Problem(400, 'abandoned', 'The client left before the answer.')));
    return this.verifier.verify(slug, kept, waiting.signal);
  }
}
