import { Module } from '@nestjs/common';
import { TenantsModule } from '../tenants/tenants.module.js';
import { UpstreamModule } from '../upstream/upstream.module.js';
import { Backlog } from './backlog.js';
import { Courier } from './courier.js';
import { WebhooksController } from './webhooks.controller.js';
import { Webhooks } from './webhooks.js';

@Module({
  imports: [TenantsModule, UpstreamModule],
  controllers: [WebhooksController],
  providers: [Webhooks, Backlog, Courier],
})
export class WebhooksApiModule {}
