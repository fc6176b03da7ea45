import { withQuery } from '../api/client';
import { useQuery } from '../api/hooks';
import { type Json, stringifyJson } from '../api/json';
import type { Entry, Page } from '../api/types';
import { useTenant } from '../shell/tenant';
import { Dialog } from '../ui/dialog';
import { Badge, Loaded } from '../ui/feedback';
import { moment } from '../ui/format';
import { Text } from '../ui/text';
import { REASONS, TYPES } from './filters';

export const textOf = (value: Json | undefined) =>
  value === undefined || typeof value === 'string' ? (value ?? '') : stringifyJson(value);

export function Outcome({ entry: { type, data } }: { entry: Entry }) {
  const reason = REASONS.get(textOf(data.reason)) ?? textOf(data.reason);
  if (type === 'call.rejected') {
    return (
      <Badge tone="bad">
        Refused{data.count !== undefined && ` ×${textOf(data.count)}`}: {reason.toLowerCase()}
      </Badge>
    );
  }
  if (reason) return <Badge tone="warn">{reason}</Badge>;
  if (data.outcome === 'tool_error') return <Badge tone="warn">The tool failed</Badge>;
  if (data.outcome === 'upstream_error') return <Badge tone="warn">The upstream gave an error</Badge>;
  return <Badge tone={type === 'call.completed' ? 'good' : 'plain'}>{TYPES.get(type) ?? type}</Badge>;
}

const FIELDS = new Map([
  ['callId', 'Call id'],
  ['tool', 'Tool'],
  ['upstream', 'Upstream'],
  ['reason', 'Reason'],
  ['detail', 'Detail'],
  ['outcome', 'Outcome'],
  ['count', 'Refusals'],
  ['durationMs', 'Took (ms)'],
  ['checkAgeMs', 'Age of the check (ms)'],
  ['pinnedFingerprint', 'Pinned'],
  ['observedFingerprint', 'Observed'],
  ['argumentsHash', 'Hash of the arguments'],
]);

export function EntryDialog({ entry, onClose }: { entry: Entry; onClose: () => void }) {
  const { base } = useTenant();
  const call = useQuery<Page<Entry>>(withQuery(`${base}/audit`, { callId: textOf(entry.data.callId) }));
  const names = [...new Set([...FIELDS.keys(), ...Object.keys(entry.data)])].filter((name) => name in entry.data);
  const facts = [
    ['Caller', `${entry.actor.name} (${entry.actor.id})`],
    ...names.map((name) => [FIELDS.get(name) ?? name, textOf(entry.data[name])] as const),
  ];
  return (
    <Dialog title={`Entry ${entry.seq}`} onClose={onClose}>
      <dl className="facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd className="mono">
              <Text value={value} />
            </dd>
          </div>
        ))}
      </dl>
      <h3>This call, step by step</h3>
      <Loaded query={call}>
        {({ data }) => (
          <ol className="stack tight">
            {data.toReversed().map((step) => (
              <li key={step.seq} className="row spread">
                <Outcome entry={step} />
                <span className="muted">
                  {moment(step.at)} · entry {step.seq}
                </span>
              </li>
            ))}
          </ol>
        )}
      </Loaded>
    </Dialog>
  );
}
