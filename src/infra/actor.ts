/** Who did it: a key, an OAuth subject, the operator, or Pinfold itself. */
export interface Actor {
  id: string;
  name: string;
  subject?: string;
}

export const isSameActor = (a: Actor, b: Actor) => a.id === b.id && a.name === b.name && a.subject === b.subject;

export const OPERATOR_ACTOR: Actor = { id: 'operator', name: 'operator' };

/** Who supplied an address. The operator's may be private and may use `env` and `file` spans. */
export type Authority = 'operator' | 'tenant';
