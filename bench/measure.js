import { execFileSync } from 'node:child_process';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** In MB of 10^6 bytes. */
export const megabytes = (kibibytes) => Math.round((Number(kibibytes) * 1024) / 1e6);

export const residentMb = ({ pid }) => megabytes(execFileSync('ps', ['-o', 'rss=', '-p', pid], { encoding: 'utf8' }));
