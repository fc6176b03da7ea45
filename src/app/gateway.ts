import { ConfigModule } from '@nestjs/config';
import { AccessApiModule } from '../access/access-api.module.js';
import { AuditApiModule } from '../audit/audit-api.module.js';
import { DriftApiModule } from '../drift/drift-api.module.js';
import { requireKey } from '../platform/config/generated-keys.js';
import { readSettings, type Settings } from '../platform/config/settings.js';
import { PlatformModule } from '../platform/platform.module.js';
import { TenantsApiModule } from '../tenants/api/tenants-api.module.js';
import { WebhooksApiModule } from '../webhooks/webhooks-api.module.js';
import { addApiDocs } from './api-docs.js';
import { Application } from './application.js';
import { ConsoleModule } from './console.module.js';
import { servingModules } from './serving-modules.js';

const adminModules = [
  TenantsApiModule,
  AccessApiModule,
  DriftApiModule,
  AuditApiModule,
  WebhooksApiModule,
  ConsoleModule,
];

/** The multi-tenant gateway, ready to listen. */
export async function createGateway(): Promise<Application> {
  let settings!: Settings;
  const config = await ConfigModule.forRoot({
    // The command has read `.env` already, in whichever encoding it was saved.
    ignoreEnvFile: true,
    validate: (environment: Record<string, string>) => ({ settings: (settings = readSettings(environment)) }),
  });
  requireKey(settings, 'PINFOLD_OPERATOR_KEY');
  return Application.create(
    settings,
    async (host) => [config, await PlatformModule.withDatabase(host), ...servingModules, ...adminModules],
    addApiDocs,
  );
}
