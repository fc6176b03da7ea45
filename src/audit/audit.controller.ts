import { Controller, Get, Param, Query } from '@nestjs/common';
import { z } from 'zod';
import { Documented } from '../platform/http/documented.js';
import { pageQuery, pageSchema } from '../platform/http/paging.js';
import { Requires } from '../platform/http/requires.js';
import { jsonObject } from '../platform/json/schemas.js';
import { auditFilter, eventFilter } from './filters.js';
import { Streams } from './streams.js';

const auditQuery = auditFilter.extend(pageQuery.shape);
const eventQuery = eventFilter.extend(pageQuery.shape);

const entryView = z.object({
  seq: z.number(),
  at: z.string(),
  type: z.string(),
  actor: z.object({ id: z.string(), name: z.string(), subject: z.string().optional() }),
  data: jsonObject,
});

@Controller('v1/tenants/:tenant')
export class AuditController {
  constructor(private readonly streams: Streams) {}

  @Get('audit')
  @Requires('admin')
  @Documented('List the calls, newest first', 200, pageSchema(entryView))
  calls(@Param('tenant') slug: string, @Query({ schema: auditQuery }) query: z.output<typeof auditQuery>) {
    return this.streams.page(slug, 'audit', query);
  }

  @Get('events')
  @Requires('admin')
  @Documented('List every change to the tenant, newest first', 200, pageSchema(entryView))
  events(@Param('tenant') slug: string, @Query({ schema: eventQuery }) query: z.output<typeof eventQuery>) {
    return this.streams.page(slug, 'events', query);
  }
}
