import { Module } from '@nestjs/common';
import { AuditController } from './audit.controller.js';
import { Streams } from './streams.js';

@Module({ controllers: [AuditController], providers: [Streams] })
export class AuditApiModule {}
