import { useState } from 'react';
import { useAction } from '../api/hooks';
import type { Drift, Risk, Upstream } from '../api/types';
import { useTenant } from '../shell/tenant';
import { Failure } from '../ui/feedback';
import { counted, number } from '../ui/format';
import { Button, Field, Segments } from '../ui/forms';
import { Gradually } from '../ui/layout';
import { approve, remedyFor, reviewId, toolId } from './approve';
import { RISKS } from './change-view';
import { DriftCard } from './drift-card';

const WORST_FIRST = Object.keys(RISKS) as Risk[];

const byUrgency = (a: Drift, b: Drift) =>
  WORST_FIRST.indexOf(a.risk) - WORST_FIRST.indexOf(b.risk) || b.refusedCalls - a.refusedCalls;

const tally = (drifts: Drift[]) =>
  WORST_FIRST.map((risk) => ({ risk, count: drifts.filter((drift) => drift.risk === risk).length })).filter(
    ({ count }) => count > 0,
  );

export function DriftList({ drifts, latest, upstreams }: { drifts: Drift[]; latest: Drift[]; upstreams: Upstream[] }) {
  const { base } = useTenant();
  const [firstRead] = useState(() => new Map(drifts.map((drift) => [toolId(drift), drift])));
  const [ticked, setTicked] = useState(new Set<string>());
  const [chosenRisk, setRisk] = useState('');
  const [note, setNote] = useState('');

  const risks = tally(drifts);
  const risk = risks.some((one) => one.risk === chosenRisk) ? chosenRisk : '';
  const shown = drifts.filter((drift) => !risk || drift.risk === risk).sort(byUrgency);
  const selected = shown.filter((drift) => ticked.has(reviewId(drift)));
  const live = new Map(latest.map((drift) => [toolId(drift), drift]));
  const isMany = drifts.length > 1;

  const approval = useAction(() => approve(base, selected.map(remedyFor), note).then(() => setNote('')));

  function toggle(id: string) {
    const next = new Set(ticked);
    if (!next.delete(id)) next.add(id);
    setTicked(next);
  }

  function hasChangedAgain(drift: Drift) {
    const first = firstRead.get(toolId(drift));
    return (
      first?.pinned.fingerprint === drift.pinned.fingerprint &&
      first.observed.fingerprint !== drift.observed.fingerprint
    );
  }

  return (
    <>
      {isMany && (
        <div className="row spread">
          <label className="tick select-all">
            <input
              type="checkbox"
              checked={selected.length === shown.length}
              onChange={(event) => setTicked(new Set(event.target.checked ? shown.map(reviewId) : []))}
            />
            Select all {number(shown.length)}
          </label>
          <Segments
            label="Risk"
            value={risk}
            onValue={setRisk}
            options={[
              ['', 'All'],
              ...risks.map((one) => [one.risk, `${RISKS[one.risk].label} ${number(one.count)}`] as const),
            ]}
          />
        </div>
      )}
      <Gradually items={shown} step={20}>
        {(page) =>
          page.map((drift) => (
            <DriftCard
              key={toolId(drift)}
              drift={drift}
              live={live.get(toolId(drift)) ?? drift}
              prefix={upstreams.find(({ name }) => name === drift.upstream)?.prefix ?? ''}
              changedAgain={hasChangedAgain(drift)}
              selection={
                isMany ? { isSelected: ticked.has(reviewId(drift)), toggle: () => toggle(reviewId(drift)) } : undefined
              }
            />
          ))
        }
      </Gradually>
      {isMany && (selected.length > 0 || approval.error) && (
        <div className="card action-bar stack" role="group" aria-label="Selection">
          <Failure error={approval.error} />
          <div className="row">
            <span>
              <strong>{number(selected.length)} selected</strong>
              <span className="muted">
                {tally(selected).map((one) => ` · ${number(one.count)} ${RISKS[one.risk].label.toLowerCase()}`)}
              </span>
            </span>
            <Field
              label="Note for the selection"
              isBare
              placeholder="Add a note (optional)"
              value={note}
              onValue={setNote}
            />
            <Button
              kind="primary"
              disabled={selected.length === 0}
              isBusy={approval.isBusy}
              onClick={() => approval.run()}
            >
              Approve {counted(selected.length, 'tool')}
            </Button>
          </div>
        </div>
      )}
    </>
  );
}
