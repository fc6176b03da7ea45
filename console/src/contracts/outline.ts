import { isJsonObject, type Json, stringifyJson } from '../api/json';

/** A value as indented lines with no braces, its members in a fixed order so that two outlines can be compared. */
export function outline(value: Json | undefined, indent = ''): string[] {
  if (value === undefined) return [];
  const members = membersOf(value);
  if (members.length === 0) return [indent + stringifyJson(value)];
  return members.flatMap(([label, member]) =>
    membersOf(member).length === 0
      ? [`${indent}${label} ${stringifyJson(member)}`]
      : [indent + label, ...outline(member, `${indent}  `)],
  );
}

function membersOf(value: Json): [label: string, member: Json][] {
  if (Array.isArray(value)) return value.map((item) => ['•', item]);
  if (!isJsonObject(value)) return [];
  const label = (key: string) => (/^[\w$./-]+$/.test(key) ? key : JSON.stringify(key));
  return Object.keys(value)
    .sort()
    .map((key) => [`${label(key)}:`, value[key] as Json]);
}
