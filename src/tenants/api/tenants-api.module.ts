import { Module } from '@nestjs/common';
import { TenantsModule } from '../tenants.module.js';
import { SecretsController } from './secrets.controller.js';
import { TenantsController } from './tenants.controller.js';
import { UpstreamsController } from './upstreams.controller.js';

@Module({ imports: [TenantsModule], controllers: [TenantsController, UpstreamsController, SecretsController] })
export class TenantsApiModule {}
