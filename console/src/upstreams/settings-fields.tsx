import { Field, RemoveButton, Select } from '../ui/forms';
import { type DraftProps, patched } from './draft';

export function HeaderFields({ draft: { headers }, edit }: DraftProps) {
  return (
    <>
      {headers.map((header, at) => (
        <div key={at} className="fields">
          <Field
            label="Header"
            placeholder="Authorization"
            value={header.name}
            onValue={(name) => edit({ headers: patched(headers, header, { name }) })}
          />
          <Field
            label="Template"
            placeholder="Bearer {secret:github-token}"
            value={header.template}
            onValue={(template) => edit({ headers: patched(headers, header, { template }) })}
          />
          <RemoveButton
            label="Remove this header"
            onClick={() => edit({ headers: headers.filter((one) => one !== header) })}
          />
        </div>
      ))}
      <button className="link" onClick={() => edit({ headers: [...headers, { name: '', template: '' }] })}>
        Add a header
      </button>
    </>
  );
}

const DURATIONS = [
  ['maxStalenessMs', 'Reuse a check for (ms)', '0', 'At 0, every call gets a fresh check.'],
  ['firstByteTimeoutMs', 'Wait for a response (ms)', '45000', 'Until the upstream’s headers arrive.'],
  ['silenceTimeoutMs', 'Wait in silence (ms)', '600000', 'With neither an answer nor progress.'],
] as const;

export function MoreFields({ draft, edit }: DraftProps) {
  return (
    <div className="grid">
      <Field
        label="Prefix"
        hint="Goes before each tool’s name."
        placeholder="github_"
        value={draft.prefix}
        onValue={(prefix) => edit({ prefix })}
      />
      <Select
        label="Allow only read-only tools"
        value={draft.readOnly}
        onValue={(readOnly) => edit({ readOnly })}
        options={[
          ['', 'No'],
          ['heuristic', 'Judged by their names'],
          ['strict', 'Those that say so'],
        ]}
      />
      <Field
        label="Paths to ignore"
        hint="Separated by commas. A change there is no drift."
        placeholder="/_meta/build"
        defaultValue={draft.ignore.join(', ')}
        onValue={(paths) => edit({ ignore: paths.trim().split(/\s*,\s*/) })}
      />
      {DURATIONS.map(([name, label, placeholder, hint]) => (
        <Field
          key={name}
          {...{ label, placeholder, hint }}
          type="number"
          min={0}
          value={draft[name]}
          onValue={(value) => edit({ [name]: value })}
        />
      ))}
    </div>
  );
}
