import { Injectable } from '@nestjs/common';
import { Counter, Gauge, Histogram, Registry, type Metric } from 'prom-client';
import { within } from '../infra/deadline.js';
import { warnSparingly } from '../infra/logger.js';
import { REASONS } from '../log/call-entry.js';
import { BUCKETS_SECONDS, PhaseHistogram } from './phase-histogram.js';
import type { OperationTimer } from './traces/operation-timers.js';

const READ_LIMIT_MS = 2000;
const OUTCOMES = ['answered', 'denied', ...REASONS];
const DROPPED = ['tool.missing', 'telemetry_outbox', 'audit_stream'] as const;

/** This replica's figures for Prometheus. No label names a tenant or a tool, so their number stays fixed. */
@Injectable()
export class Metrics {
  readonly registry = new Registry();

  private readonly calls = new Counter({
    name: 'pinfold_calls_total',
    help: 'Tool calls, by outcome.',
    labelNames: ['outcome'],
    registers: [this.registry],
  });

  private readonly phases = new PhaseHistogram();

  private readonly dropped = new Counter({
    name: 'pinfold_dropped_total',
    help: 'What was not kept, because it was past a limit.',
    labelNames: ['what'],
    registers: [this.registry],
  });

  constructor() {
    this.registry.registerMetric(this.phases as unknown as Metric);
    // Prometheus sees no increase in a series that begins at 1, so an alert would miss the first event.
    for (const outcome of OUTCOMES) this.calls.inc({ outcome }, 0);
    for (const what of DROPPED) this.dropped.inc({ what }, 0);
  }

  countDropped(what: (typeof DROPPED)[number], count: number): void {
    if (count > 0) this.dropped.inc({ what }, count);
  }

  countCall(outcome: string): void {
    this.calls.inc({ outcome });
  }

  timePhase(phase: string, ms: number): void {
    this.phases.observe(phase, ms / 1000);
  }

  /** OpenTelemetry's `mcp.server.operation.duration` or its client's twin, as Prometheus spells them. */
  operationTimer(side: 'server' | 'client'): OperationTimer {
    const histogram = new Histogram({
      name: `mcp_${side}_operation_duration_seconds`,
      help: side === 'server' ? "A caller's call, from its arrival to its answer." : 'A call to an upstream.',
      labelNames: ['mcp_method_name', 'error_type'],
      buckets: BUCKETS_SECONDS,
      registers: [this.registry],
    });
    return (method, errorType = '', ms) =>
      histogram.observe({ mcp_method_name: method, error_type: errorType }, ms / 1000);
  }

  /** `read` runs at each scrape. If it fails or hangs, the gauge keeps its last value and the scrape goes on. */
  gauge(name: string, help: string, read: () => number | Promise<number>): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      async collect() {
        try {
          const value = await within(READ_LIMIT_MS, Promise.resolve(read()));
          if (value !== undefined) gauge.set(value);
        } catch (error) {
          warnSparingly('a metric could not be read', error);
        }
      },
    });
  }
}
