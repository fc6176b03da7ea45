const STORED_THEME = 'pinfold.theme';
const { dataset } = document.documentElement;

// Until someone chooses, the style sheet follows the system.
dataset.theme = localStorage.getItem(STORED_THEME) ?? 'system';

export function switchTheme(): void {
  const isDark =
    dataset.theme === 'system' ? matchMedia('(prefers-color-scheme: dark)').matches : dataset.theme === 'dark';
  dataset.theme = isDark ? 'light' : 'dark';
  localStorage.setItem(STORED_THEME, dataset.theme);
}
