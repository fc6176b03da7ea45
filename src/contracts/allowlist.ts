// `lint-upstream` loads this file offline, so it imports nothing heavy.

export type ReadOnlyMode = 'heuristic' | 'strict';

export const MAX_TOOL_NAME = 256;

const MUTATION_VERBS = new Set(
  `add append apply approve archive assign ban cancel clear close commit create delete deploy destroy disable drop
   edit enable erase exec execute flush grant insert install invite kill merge modify move overwrite patch pay post
   publish purge push put reboot refund reject remove rename replace reset restart restore revert revoke rm run save
   send set shutdown start stop submit terminate toggle transfer truncate uninstall unlink unset update upload upsert
   wipe write`.split(/\s+/),
);

/** The verb that makes a name look like it changes something. Only whole segments count: `get_updates` has none. */
export function mutationVerbIn(name: string): string | undefined {
  return name
    .split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/)
    .map((segment) => segment.toLowerCase())
    .find((segment) => MUTATION_VERBS.has(segment));
}

const quoted = (name: string) => JSON.stringify(name.length > MAX_TOOL_NAME ? `${name.slice(0, 40)}…` : name);

/** What is wrong with an allowlist, a sentence for each offender. Every way in calls this. */
export function validateAllowlist(names: readonly string[], readOnly?: ReadOnlyMode): string[] {
  if (names.length === 0) return ['the allowlist is empty: name one tool or more'];
  const faults = new Set<string>();
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (name.trim() === '') faults.add(`tool name ${index + 1} is empty`);
    else if (seen.has(name)) faults.add(`${quoted(name)} is a duplicate`);
    else if (name.length > MAX_TOOL_NAME) faults.add(`${quoted(name)} is longer than ${MAX_TOOL_NAME} characters`);
    else if (/[\p{Cc}\p{Cs}]/u.test(name)) faults.add(`${quoted(name)} holds a control character`);
    const verb = readOnly === 'heuristic' && mutationVerbIn(name);
    if (verb) faults.add(`${quoted(name)} does not look read-only: it has the verb "${verb}"`);
    seen.add(name);
  }
  return [...faults];
}

/** The strict rule: what is wrong with a contract that must say that it is read-only. */
export function readOnlyFault(contract: { name: string; annotations?: unknown }): string | undefined {
  const hints = contract.annotations as { readOnlyHint?: unknown } | null | undefined;
  return hints?.readOnlyHint === true ? undefined : `${quoted(contract.name)} does not declare readOnlyHint: true`;
}
