import { withQuery } from '../api/client';
import { usePages } from '../api/hooks';
import type { Entry } from '../api/types';
import { textOf } from '../audit/entry-view';
import { outline } from '../contracts/outline';
import { Link, setQuery, useRoute } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { Loaded } from '../ui/feedback';
import { isTime, moment } from '../ui/format';
import { Segments } from '../ui/forms';
import { Older, PageHeader } from '../ui/layout';
import { Sentence, Text } from '../ui/text';
import { sentenceFor } from './sentences';
import { Surface } from './surface';

export function HistoryPage() {
  const { view = '', at } = useRoute().query;
  return (
    <>
      <PageHeader
        title="History"
        lead="Who changed what, and the tools as they were served at any moment."
        actions={
          <Segments
            label="View"
            value={view}
            onValue={(next) => setQuery({ view: next, at: null })}
            options={[
              ['', 'Changes'],
              ['tools', 'Tools as served'],
            ]}
          />
        }
      />
      {view === 'tools' ? <Surface at={isTime(at) ? new Date(at).toISOString() : undefined} /> : <Timeline />}
    </>
  );
}

const TONES: Record<string, string> = { 'drift.detected': 'bad', 'tool.missing': 'warn', 'contract.approved': 'good' };

function Timeline() {
  const { base } = useTenant();
  const events = usePages<Entry>(`${base}/events`);
  return (
    <>
      <Loaded query={events}>
        {(all) => (
          <ol className="card timeline">
            {all.map((event) => (
              <li key={event.seq} className={TONES[event.type]}>
                <details>
                  <summary>
                    <span>
                      <strong>
                        <Text value={event.actor.name} />
                      </strong>{' '}
                      <Sentence value={sentenceFor(event)} />
                      {event.data.note !== undefined && (
                        <q>
                          <Text value={textOf(event.data.note)} />
                        </q>
                      )}
                    </span>
                    <time dateTime={event.at}>{moment(event.at)}</time>
                  </summary>
                  <div className="stack tight">
                    <pre className="raw">
                      <Text value={outline({ event: event.type, by: event.actor.id, data: event.data }).join('\n')} />
                    </pre>
                    <Link to={withQuery(`${base}/history`, { view: 'tools', at: event.at })}>
                      See the tools as served then
                    </Link>
                  </div>
                </details>
              </li>
            ))}
          </ol>
        )}
      </Loaded>
      <Older pages={events} />
    </>
  );
}
