import { Module } from '@nestjs/common';
import { TenantsModule } from '../tenants/tenants.module.js';
import { UpstreamModule } from '../upstream/upstream.module.js';
import { KeysController } from './keys.controller.js';
import { OAuthController } from './oauth/oauth.controller.js';

@Module({ imports: [TenantsModule, UpstreamModule], controllers: [KeysController, OAuthController] })
export class AccessApiModule {}
