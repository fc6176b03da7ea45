import { isTime, toLocalInput } from './format';
import { SettledField } from './forms';

/** A time that is typed in the reader's zone, and reported in UTC. Empty when there is none. */
export function MomentField({
  label,
  value,
  onValue,
}: {
  label: string;
  value?: string;
  onValue: (time: string) => void;
}) {
  return (
    <SettledField
      label={label}
      type="datetime-local"
      step={1}
      value={isTime(value) ? toLocalInput(value) : ''}
      onValue={(local) => onValue(isTime(local) ? new Date(local).toISOString() : '')}
    />
  );
}
