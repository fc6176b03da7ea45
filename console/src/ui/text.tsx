import type { ReactNode } from 'react';
import { codePointOf, HIDDEN_CHARACTER, textSpelledByTags } from '../../../src/contracts/hidden-characters';

const HIDDEN_RUN = new RegExp(`((?:${HIDDEN_CHARACTER.source})+)`, 'u');

/** Text from a stranger. Its hidden characters are drawn, and its direction can't spill into what follows. */
export function Text({ value }: { value: string }) {
  return <bdi>{revealed(value)}</bdi>;
}

export function revealed(value: string): ReactNode[] {
  return value.split(HIDDEN_RUN).map((part, at) => (at % 2 === 0 ? part : <HiddenRun key={at} run={part} />));
}

function HiddenRun({ run }: { run: string }) {
  const characters = [...run];
  const spelled = textSpelledByTags(run);
  const first = characters.slice(0, 4).map(codePointOf).join(' ');
  const rest = characters.length > 4 ? ` and ${characters.length - 4} more` : '';
  return (
    <mark className="hidden-run" title="A model reads this, but a person would not see it">
      {spelled ? `hidden: ${spelled}` : first + rest}
    </mark>
  );
}

export function Name({ value }: { value: string }) {
  return (
    <code>
      <Text value={value} />
    </code>
  );
}

/** A sentence in which `names` stand between backticks. What it quotes is left as it is. */
export function Sentence({ value }: { value: string }) {
  return value
    .split(/(`[^`]*`|“[^”]*”)/)
    .map((part, at) =>
      at % 2 === 1 && part.startsWith('`') ? (
        <Name key={at} value={part.slice(1, -1)} />
      ) : (
        <Text key={at} value={part} />
      ),
    );
}
