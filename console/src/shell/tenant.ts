import { createContext, use } from 'react';
import type { Tenant } from '../api/types';

export const TenantContext = createContext<Tenant | null>(null);

/** The open tenant. `base` is its path both in the console and in the admin API. */
export function useTenant(): Tenant & { base: string } {
  const tenant = use(TenantContext)!;
  return { ...tenant, base: `/tenants/${tenant.slug}` };
}
