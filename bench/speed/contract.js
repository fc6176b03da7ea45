const sentence = 'Looks a record up by its identifier and returns the fields that were asked for. ';

/** A tool of ordinary size. The first is `echo`. */
export const contract = (n) => ({
  name: n === 0 ? 'echo' : `tool_${n}`,
  description: sentence.repeat(4),
  inputSchema: {
    type: 'object',
    properties: {
      text: { type: 'string', description: sentence },
      limit: { type: 'integer', minimum: 1, maximum: 100 },
    },
    required: ['text'],
  },
  annotations: { readOnlyHint: true },
});
