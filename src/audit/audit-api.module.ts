import { Module } from '@nestjs/common';
import { AuditController } from './audit.controller.js';
import { HistoryController } from './history.controller.js';
import { Retention } from './retention.js';
import { Streams } from './streams.js';
import { Surfaces } from './surfaces.js';
import { Verifier } from './verifier.js';

@Module({ controllers: [AuditController, HistoryController], providers: [Streams, Surfaces, Verifier, Retention] })
export class AuditApiModule {}
