const PROMPTS = ['list', 'get-simple', 'get-with-args', 'get-embedded-resource', 'get-with-image'];
const RESOURCES = ['list', 'read-text', 'read-binary', 'templates-read'];
const BEYOND_TOOLS = [
  ...PROMPTS.map((name) => `prompts-${name}`),
  ...RESOURCES.map((name) => `resources-${name}`),
  'completion-complete',
];
const TOOLS_ONLY = 'Pinfold serves tools only. Prompts and resources have no pin, so they do not cross.';

/** An entry is a scenario, or `scenario:check` where the rest of the scenario must pass. */
export const EXPECTED_FAILURES = {
  '2025-11-25': [
    { reason: TOOLS_ONLY, entries: [...BEYOND_TOOLS, 'resources-subscribe', 'resources-unsubscribe'] },
    {
      reason: "All callers share one upstream session, which can't tell whose call a server's request belongs to.",
      entries: [
        'tools-call-sampling',
        'tools-call-elicitation',
        'elicitation-sep1034-defaults',
        'elicitation-sep1330-enums',
      ],
    },
  ],
  '2026-07-28': [
    {
      reason: TOOLS_ONLY,
      entries: [
        ...BEYOND_TOOLS,
        'sep-2164-resource-not-found',
        'input-required-result-non-tool-request',
        'caching:sep-2549-prompts-list-caching-hints',
        'caching:sep-2549-resources-list-caching-hints',
        'caching:sep-2549-resources-templates-list-caching-hints',
      ],
    },
    {
      reason: "A caller's _meta does not go upstream, so the upstream never learns which capabilities it declared.",
      entries: ['input-required-result-capability-check'],
    },
  ],
};

/** Failures that are not on the list, and entries of the list that no longer fail. */
export function surprisesIn(results, version) {
  const expected = EXPECTED_FAILURES[version].flatMap(({ entries }) => entries);
  const failures = results.flatMap(({ scenario, failed }) => failed.map((check) => ({ scenario, ...check })));
  const covers = (entry, { scenario, id }) => entry === scenario || entry === `${scenario}:${id}`;
  return [
    ...failures
      .filter((failure) => !expected.some((entry) => covers(entry, failure)))
      .map(({ scenario, id, errorMessage }) => `${scenario}:${id} failed: ${errorMessage}`),
    ...expected
      .filter((entry) => !failures.some((failure) => covers(entry, failure)))
      .map((entry) => `${entry} no longer fails: take it off the list`),
  ];
}
