import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { AuditModule } from '../audit/audit.module.js';
import { DriftModule } from '../drift/drift.module.js';
import { TelemetryModule } from '../telemetry/telemetry.module.js';
import { TenantsModule } from '../tenants/tenants.module.js';
import { Guard } from './guard.js';

@Module({
  imports: [AccessModule, AuditModule, DriftModule, TelemetryModule, TenantsModule],
  providers: [Guard],
  exports: [Guard],
})
export class GuardModule {}
