import { Component, type ReactNode } from 'react';
import { Notice } from '../ui/feedback';

/** A section that fails to draw leaves the rest of the console in working order. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Notice tone="bad">
        This section could not be drawn ({this.state.error.message}). Reload the page, or use the <code>pinfold</code>{' '}
        command.
      </Notice>
    );
  }
}
