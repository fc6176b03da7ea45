import { type MouseEvent, useId, useState } from 'react';
import { withQuery } from '../api/client';
import { useAction } from '../api/hooks';
import type { Drift, Snapshot } from '../api/types';
import { ParameterTable } from '../contracts/parameter-table';
import { Link } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { Failure, Notice } from '../ui/feedback';
import { counted, number, shortFingerprint } from '../ui/format';
import { Button, Field } from '../ui/forms';
import { Ago, Gradually } from '../ui/layout';
import { Text } from '../ui/text';
import { approve, itemFor } from './approve';
import { ChangeView, RiskBadge } from './change-view';

interface Props {
  drift: Drift;
  /** The same drift as last polled, for its count of refusals. */
  live: Drift;
  /** Goes before the tool's name in the audit. */
  prefix: string;
  changedAgain: boolean;
  selection?: { isSelected: boolean; toggle: () => void };
}

export function DriftCard({ drift, live, prefix, changedAgain, selection }: Props) {
  const { base } = useTenant();
  const titleId = useId();
  const { tool, upstream, pinned, observed } = drift;
  const touches = (field: string) => drift.changes.some(({ path }) => path.startsWith(`/${field}/`));
  const shape = (field: string, title: string) =>
    touches(field) && <ParameterTable title={title} before={pinned.contract[field]} after={observed.contract[field]} />;

  return (
    <article className={`card drift ${drift.risk}`} aria-labelledby={titleId}>
      <header>
        <div className="row">
          {selection && (
            <input
              type="checkbox"
              aria-label={`Select ${tool}`}
              checked={selection.isSelected}
              onChange={selection.toggle}
            />
          )}
          <h2 id={titleId} className="mono">
            <Text value={tool} />
          </h2>
          <RiskBadge risk={drift.risk} />
          <span className="muted push">
            <Link to={`${base}/upstreams/${upstream}`}>{upstream}</Link> · first seen <Ago time={drift.firstSeenAt} />
          </span>
        </div>
        <Impact drift={live} prefix={prefix} />
      </header>
      <div className="drift-body stack">
        {changedAgain && (
          <Notice tone="warn">This tool changed again since you opened the page. Below is the new diff.</Notice>
        )}
        {drift.reverted && (
          <Notice tone="good">
            The upstream offers the pinned contract again. Read what it offered meanwhile, then keep the pin to let
            calls through.
          </Notice>
        )}
        <Gradually items={drift.changes} step={30}>
          {(changes) => (
            <ul className="changes">
              {changes.map((change) => (
                <ChangeView key={change.path} change={change} />
              ))}
            </ul>
          )}
        </Gradually>
        {shape('inputSchema', 'Parameters')}
        {shape('outputSchema', 'Result')}
      </div>
      <Decision drift={drift} titleId={titleId} />
    </article>
  );
}

const CALLERS_NAMED = 3;

function Impact({ drift, prefix }: { drift: Drift; prefix: string }) {
  const { base } = useTenant();
  const { tool, refusedCalls, refusedCallers, lastRefusedAt } = drift;
  if (refusedCalls === 0) return <p className="muted">No call has been refused yet.</p>;
  const callers = refusedCallers.slice(0, CALLERS_NAMED).map(({ name, calls }) => `${name} (${number(calls)})`);
  if (refusedCallers.length > CALLERS_NAMED) callers.push('others');
  return (
    <p className="muted">
      <Link
        className="hurt"
        to={withQuery(`${base}/audit`, { tool: prefix + tool, reason: 'drift', since: drift.firstSeenAt })}
      >
        {counted(refusedCalls, 'call')} refused
      </Link>{' '}
      from <Text value={callers.join(', ')} />
      {lastRefusedAt && (
        <>
          {' · latest '}
          <Ago time={lastRefusedAt} />
        </>
      )}
    </p>
  );
}

function Decision({ drift, titleId }: { drift: Drift; titleId: string }) {
  const { base } = useTenant();
  const [note, setNote] = useState('');
  const approval = useAction((fingerprint: string) => approve(base, [itemFor(drift, fingerprint)], note));
  const pin =
    ({ fingerprint }: Snapshot) =>
    (event: MouseEvent) => {
      // The second half of a double click could land on the next drift, which has moved up unread.
      if (event.detail <= 1) void approval.run(fingerprint);
    };
  return (
    <footer className="stack">
      <Failure error={approval.error} />
      <div className="row">
        <span className="path" title={`${drift.pinned.fingerprint} → ${drift.observed.fingerprint}`}>
          {shortFingerprint(drift.pinned.fingerprint)} → {shortFingerprint(drift.observed.fingerprint)}
        </span>
        <Field label="Note" isBare placeholder="Add a note (optional)" value={note} onValue={setNote} />
        <Button
          kind={drift.reverted ? undefined : 'primary'}
          aria-describedby={titleId}
          isBusy={approval.isBusy}
          onClick={pin(drift.observed)}
        >
          Approve
        </Button>
        {drift.reverted && (
          <Button kind="primary" aria-describedby={titleId} isBusy={approval.isBusy} onClick={pin(drift.pinned)}>
            Keep the pin
          </Button>
        )}
      </div>
    </footer>
  );
}
