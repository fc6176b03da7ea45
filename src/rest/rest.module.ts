import { Module } from '@nestjs/common';
import { GuardModule } from '../guard/guard.module.js';
import { TelemetryModule } from '../telemetry/telemetry.module.js';
import { RestRoutes } from './rest.routes.js';
import { SlowReaders } from './slow-readers.js';

@Module({ imports: [GuardModule, TelemetryModule], providers: [RestRoutes, SlowReaders], exports: [SlowReaders] })
export class RestModule {}
