import type { ReactNode } from 'react';
import { endSession } from '../api/session';
import type { Me } from '../api/types';
import { Toast } from '../ui/feedback';
import { Icon, type IconName, Logo } from '../ui/icon';
import { Text } from '../ui/text';
import { Link } from './router';
import { switchTheme } from './theme';

export interface NavLink {
  to: string;
  label: string;
  icon: IconName;
  isCurrent: boolean;
  count?: number;
}

interface Props {
  me: Me;
  tenantName?: string;
  links: NavLink[];
  children: ReactNode;
}

export function Frame({ me, tenantName, links, children }: Props) {
  return (
    <div className="frame">
      <a className="skip" href="#content">
        Skip to the content
      </a>
      <header className="sidebar">
        <Link to="/" className="brand">
          <Logo size={26} /> Pinfold
        </Link>
        {tenantName && (
          <div className="tenant-name">
            <strong>
              <Text value={tenantName} />
            </strong>
            {me.role === 'operator' && <Link to="/">All tenants</Link>}
          </div>
        )}
        <nav aria-label="Sections">
          {links.map(({ to, label, icon, isCurrent, count }) => (
            <Link key={to} to={to} aria-current={isCurrent ? 'page' : undefined}>
              <Icon name={icon} />
              {label}
              {Boolean(count) && <span className="count">{count}</span>}
            </Link>
          ))}
        </nav>
        <div className="account">
          <span className="who">
            <Text value={me.name} />
          </span>
          <button
            className="icon-button"
            aria-label="Switch between light and dark"
            title="Light or dark"
            onClick={switchTheme}
          >
            <Icon name="theme" />
          </button>
          <button className="icon-button" aria-label="Sign out" title="Sign out" onClick={() => endSession()}>
            <Icon name="leave" />
          </button>
        </div>
      </header>
      <main id="content" tabIndex={-1}>
        {children}
        <Toast />
      </main>
    </div>
  );
}
