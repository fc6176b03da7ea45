import { GuardModule } from '../guard/guard.module.js';
import { HealthModule } from './health.module.js';

/** What callers use. It is the same in the gateway and in `serve-upstream`. */
export const servingModules = [GuardModule, HealthModule];
