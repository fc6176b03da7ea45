import { isJsonObject, type Json, type JsonObject, stringifyJson } from '../api/json';
import { outline } from './outline';

export interface Parameter {
  /** Such as `edits[].path`. */
  name: string;
  type: string;
  isRequired: boolean;
  description: string;
  /** All that the schema says of it, apart from the fields that have rows of their own. */
  own: string;
}

const MAX_DEPTH = 4;

/** A schema's fields as the rows of a table. */
export function parametersOf(schema: Json | undefined, prefix = '', depth = 0): Parameter[] {
  if (!isJsonObject(schema) || depth > MAX_DEPTH) return [];
  if (!isJsonObject(schema.properties)) return parametersOf(schema.items, prefix.replace(/\.$/, '[].'), depth + 1);
  const required = new Set(Array.isArray(schema.required) ? schema.required : []);
  return Object.entries(schema.properties).flatMap(([key, field]) => {
    const name = prefix + key;
    const inner = parametersOf(field, `${name}.`, depth + 1);
    const { properties, items, required: innerRequired, ...rest } = isJsonObject(field) ? field : ({} as JsonObject);
    const description = typeof rest.description === 'string' ? rest.description : '';
    const own = outline(inner.length > 0 ? rest : field).join('\n');
    return [{ name, type: typeOf(field), isRequired: required.has(key), description, own }, ...inner];
  });
}

function typeOf(schema: Json | undefined): string {
  if (!isJsonObject(schema)) return schema === false ? 'never' : 'any';
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => stringifyJson(value)).join(' | ');
  if (Array.isArray(choices)) return choices.map(typeOf).join(' | ');
  if (typeof schema.$ref === 'string') return schema.$ref.split('/').at(-1)!;
  if (schema.type === 'array') return `list of ${typeOf(schema.items)}`;
  return (
    [schema.type]
      .flat()
      .filter((type) => typeof type === 'string')
      .join(' | ') || 'any'
  );
}

export interface ComparedParameter {
  status: 'added' | 'removed' | 'changed' | 'same';
  before?: Parameter;
  after?: Parameter;
}

export function compareParameters(before: Json | undefined, after: Json | undefined): ComparedParameter[] {
  const byName = (schema?: Json) => new Map(parametersOf(schema).map((parameter) => [parameter.name, parameter]));
  const [old, now] = [byName(before), byName(after)];
  return [...new Set([...now.keys(), ...old.keys()])].map((name) => {
    const pair = { before: old.get(name), after: now.get(name) };
    if (!pair.before || !pair.after) return { ...pair, status: pair.after ? 'added' : 'removed' };
    const isSame = pair.before.own === pair.after.own && pair.before.isRequired === pair.after.isRequired;
    return { ...pair, status: isSame ? 'same' : 'changed' };
  });
}
