import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { useAction } from '../api/hooks';
import { Failure } from './feedback';
import { Button, RemoveButton } from './forms';
import { Text } from './text';

/** The browser's own modal, which holds the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} className="card padded" aria-labelledby={titleId} onClose={onClose}>
      <div className="stack">
        <div className="dialog-header">
          <h2 id={titleId}>
            <Text value={title} />
          </h2>
          <RemoveButton label="Close" onClick={() => dialog.current?.close()} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface ConfirmProps {
  verb: string;
  subject: string;
  consequence: string;
  onConfirm: () => Promise<unknown>;
}

/** A button for what can't be undone. */
export function Confirm({ verb, subject, consequence, onConfirm }: ConfirmProps) {
  const [isAsking, setAsking] = useState(false);
  const action = useAction(() => onConfirm().then(() => setAsking(false)));
  return (
    <>
      <Button kind="quiet" aria-label={`${verb} ${subject}`} onClick={() => setAsking(true)}>
        {verb}
      </Button>
      {isAsking && (
        <Dialog title={`${verb} ${subject}?`} onClose={() => setAsking(false)}>
          <p>{consequence}</p>
          <Failure error={action.error} />
          <div className="row end">
            <Button onClick={() => setAsking(false)}>Cancel</Button>
            <Button kind="danger" isBusy={action.isBusy} onClick={() => action.run()}>
              {verb}
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
