import { createRoot } from 'react-dom/client';
import { App } from './shell/app';
import './styles/base.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/parts.css';
import './styles/contracts.css';
import './styles/logs.css';

createRoot(document.getElementById('root')!).render(<App />);
