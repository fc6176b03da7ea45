import { useRef } from 'react';
import { announce } from './feedback';
import { Button } from './forms';

export function Copyable({ label, text }: { label: string; text: string }) {
  const block = useRef<HTMLPreElement>(null);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      announce('Copied.');
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(block.current!);
      announce('The text is selected. Copy it with your keyboard.');
    }
  }
  return (
    <figure className="copyable" aria-label={label}>
      <figcaption>
        {label}
        <Button kind="quiet" aria-label={`Copy: ${label}`} onClick={copy}>
          Copy
        </Button>
      </figcaption>
      <pre ref={block}>{text}</pre>
    </figure>
  );
}
