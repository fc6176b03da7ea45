import { Module } from '@nestjs/common';
import { RateRefusals } from './rate-refusals.js';

@Module({ providers: [RateRefusals], exports: [RateRefusals] })
export class AuditModule {}
