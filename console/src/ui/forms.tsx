import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useId, useState } from 'react';
import { Icon } from './icon';

type ButtonProps = ComponentProps<'button'> & { kind?: 'primary' | 'danger' | 'quiet'; isBusy?: boolean };

/** A busy button is not `disabled`, which would throw the keyboard's focus away. */
export function Button({ kind, isBusy, type = 'button', ...props }: ButtonProps) {
  return <button {...props} type={type} className={`button ${kind ?? ''}`} aria-disabled={isBusy || undefined} />;
}

export function RemoveButton({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name="close" />
    </button>
  );
}

/** Never submitted by the browser, which could put its fields in a URL. */
export function Form({ onSubmit, ...props }: Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit: () => unknown }) {
  return (
    <form
      {...props}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}

interface Labelled {
  label: string;
  hint?: ReactNode;
  /** The label is for screen readers only. */
  isBare?: boolean;
  onValue: (value: string) => void;
}

function Control({
  id,
  label,
  hint,
  isBare,
  children,
}: Omit<Labelled, 'onValue'> & { id: string; children: ReactNode }) {
  return (
    <div className="field">
      <label htmlFor={id} className={isBare ? 'unseen' : undefined}>
        {label}
      </label>
      {children}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Field({ label, hint, isBare, onValue, ...props }: Labelled & ComponentProps<'input'>) {
  const id = useId();
  return (
    <Control {...{ id, label, hint, isBare }}>
      <input
        id={id}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={(event) => onValue(event.target.value)}
        {...props}
      />
    </Control>
  );
}

const TYPING_PAUSE_MS = 400;

/** A field that reports its value once the typing has paused. */
export function SettledField({ value, onValue, ...props }: Labelled & ComponentProps<'input'> & { value: string }) {
  const [typed, setTyped] = useState<string>();
  const settle = useEffectEvent((text: string) => {
    onValue(text);
    setTyped(undefined);
  });
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => settle(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return <Field {...props} value={typed ?? value} onValue={setTyped} />;
}

type SelectProps = Labelled & { value: string; options: (readonly [value: string, label: string])[] };

export function Select({ label, hint, isBare, onValue, value, options }: SelectProps) {
  const id = useId();
  return (
    <Control {...{ id, label, hint, isBare }}>
      <select
        id={id}
        value={value}
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={(event) => onValue(event.target.value)}
      >
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </Control>
  );
}

export function Segments({ label, value, options, onValue }: SelectProps) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onValue(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export const SLUG = { pattern: '[a-z0-9][a-z0-9\\-]{0,62}', title: 'Lower-case letters, digits and hyphens' };
