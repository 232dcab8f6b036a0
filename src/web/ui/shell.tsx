import { History, LayoutDashboard, LogOut, SquareTerminal } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import { messageOf } from '../../lib/user-error.ts';
import type { Me } from '../session/schemas.ts';
import { post, SIGNED_OUT, useApi } from './api.ts';
import { Notice } from './components/layout.tsx';
import { LiveStatus } from './components/live-status.tsx';
import { Loaded } from './components/states.tsx';
import { MeContext } from './me.ts';
import { SignInPage } from './pages/sign-in/page.tsx';
import { ThemeButton } from './theme.tsx';

const SECTIONS = [
  { href: '/', label: 'Overview', Icon: LayoutDashboard },
  { href: '/history', label: 'History', Icon: History },
  { href: '/console', label: 'Console', Icon: SquareTerminal },
];

function Navigation() {
  const { path } = useLocation();
  return (
    <nav class="main-nav" aria-label="Main">
      {SECTIONS.map(({ href, label, Icon }) => (
        <a key={href} href={href} aria-current={path === href ? 'page' : undefined}>
          <Icon aria-hidden />
          {label}
        </a>
      ))}
    </nav>
  );
}

/** The frame of every page. It shows the page only to someone who is signed in. */
export function Shell({ children }: { children: ComponentChildren }) {
  const { path } = useLocation();
  const me = useApi<Me>('/me');
  const [isSignedOut, setSignedOut] = useState(false);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    const onSignedOut = () => setSignedOut(true);
    addEventListener(SIGNED_OUT, onSignedOut);
    return () => removeEventListener(SIGNED_OUT, onSignedOut);
  }, []);
  // Another tab may have signed this browser out, or in as someone else.
  useEffect(() => {
    addEventListener('focus', me.reload);
    return () => removeEventListener('focus', me.reload);
  }, []);

  // After a link, the keyboard and a screen reader start again from the new page.
  const main = useRef<HTMLElement>(null);
  const firstPath = useRef<string | undefined>(path);
  useEffect(() => {
    if (path === firstPath.current) return;
    firstPath.current = undefined;
    main.current?.focus({ preventScroll: true });
  }, [path]);

  const signOut = () =>
    post('/sign-out').then(
      () => setSignedOut(true),
      (error) => setProblem(`You are still signed in. ${messageOf(error)}`),
    );
  const needsSignIn = isSignedOut || path === '/sign-in';
  const account = needsSignIn ? undefined : me.data?.account;
  return (
    <>
      <a class="button skip-link" href="#main">
        Skip to the page
      </a>
      <header class="top-bar">
        <div class="top-bar-inner">
          <a class="brand" href="/">
            Muster
          </a>
          {account && <Navigation />}
          <div class="account">
            {account && (
              <span class="account-name" title={`${account.platform}:${account.id}`}>
                <bdi>{account.name}</bdi> <span class="muted">· {me.data?.role ?? 'no role'}</span>
              </span>
            )}
            <ThemeButton />
            {account && (
              <button type="button" class="button quiet" aria-label="Sign out" title="Sign out" onClick={signOut}>
                <LogOut aria-hidden />
              </button>
            )}
          </div>
        </div>
      </header>
      <main id="main" class="stack" tabIndex={-1} ref={main}>
        {account && <LiveStatus onGap={me.reload} />}
        {problem && !needsSignIn && <Notice tone="failure">{problem}</Notice>}
        {needsSignIn ? (
          <SignInPage />
        ) : (
          <Loaded resource={me} what="Muster">
            {(data) => <MeContext.Provider value={data}>{children}</MeContext.Provider>}
          </Loaded>
        )}
      </main>
    </>
  );
}
