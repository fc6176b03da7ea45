import { Module } from '@nestjs/common';
import { Metrics } from './metrics.js';
import { MetricsRoute } from './metrics.route.js';
import { Telemetry } from './telemetry.js';

@Module({ providers: [Metrics, MetricsRoute, Telemetry], exports: [Metrics, Telemetry] })
export class TelemetryModule {}
