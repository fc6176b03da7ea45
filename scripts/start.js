// The gateway runs in this same process, so that signals sent to `npm start` reach it.
import './setup.js';

process.argv.splice(2, 0, 'serve');
await import('../dist/main.js');
