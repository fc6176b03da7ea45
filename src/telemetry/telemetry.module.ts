import { Module } from '@nestjs/common';
import { UpstreamModule } from '../upstream/upstream.module.js';
import { Metrics } from './metrics.js';
import { MetricsRoute } from './metrics.route.js';
import { Telemetry } from './telemetry.js';

@Module({ imports: [UpstreamModule], providers: [Metrics, MetricsRoute, Telemetry], exports: [Metrics, Telemetry] })
export class TelemetryModule {}
