import { Moon, Sun, SunMoon } from 'lucide-preact';
import { useState } from 'preact/hooks';

const THEMES = {
  system: { Icon: SunMoon, next: 'light' },
  light: { Icon: Sun, next: 'dark' },
  dark: { Icon: Moon, next: 'system' },
} as const;
type Theme = keyof typeof THEMES;

function storedTheme(): Theme {
  const stored = localStorage.getItem('theme');
  return stored === 'light' || stored === 'dark' ? stored : 'system';
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = storedTheme();
}

export function ThemeButton() {
  const [theme, setTheme] = useState(storedTheme);
  const { Icon, next } = THEMES[theme];
  const label = `Theme: ${theme}. Switch to ${next}`;
  function change(): void {
    localStorage.setItem('theme', next);
    applyTheme();
    setTheme(next);
  }
  return (
    <button type="button" class="button quiet" aria-label={label} title={label} onClick={change}>
      <Icon aria-hidden />
    </button>
  );
}
