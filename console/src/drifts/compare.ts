import { diffArrays } from 'diff';

export interface Piece {
  status: 'same' | 'added' | 'removed';
  text: string;
}

/** Past this many edits the two are shown whole, one replacing the other. Finding more would freeze the page. */
const MAX_EDITS = 600;

function compare(before: string[], after: string[]): { status: Piece['status']; items: string[] }[] {
  const runs = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  if (!runs) {
    return [
      { status: 'removed', items: before },
      { status: 'added', items: after },
    ];
  }
  return runs.map(({ added, removed, value }) => ({
    status: added ? 'added' : removed ? 'removed' : 'same',
    items: value,
  }));
}

export function compareLines(before: string[], after: string[]): Piece[] {
  return compare(before, after).flatMap(({ status, items }) => items.map((text) => ({ status, text })));
}

/** An emoji or a run of hidden characters stays in one piece. In scripts with no spaces, each sign is a word. */
const wordsOf = (text: string) =>
  text.split(/([ \t\r\n]+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u).filter(Boolean);

/** Both texts whole, each with the words marked that the other lacks. */
export function compareWords(before: string, after: string): { before: Piece[]; after: Piece[] } {
  const pieces = compare(wordsOf(before), wordsOf(after)).map(({ status, items }) => ({
    status,
    text: items.join(''),
  }));
  const without = (status: Piece['status']) => joinAcrossSpaces(pieces.filter((piece) => piece.status !== status));
  return { before: without('added'), after: without('removed') };
}

/** A new phrase reads as one mark, though the spaces in it were there before. */
function joinAcrossSpaces(pieces: Piece[]): Piece[] {
  const joined: Piece[] = [];
  for (const [at, piece] of pieces.entries()) {
    const last = joined.at(-1);
    const bridges = piece.text === ' ' && last?.status === pieces[at + 1]?.status;
    if (last && (bridges || last.status === piece.status)) last.text += piece.text;
    else joined.push({ ...piece });
  }
  return joined;
}
