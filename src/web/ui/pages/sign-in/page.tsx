import './sign-in.css';
import { useEffect, useState } from 'preact/hooks';
import type { SignInHelp } from '../../../session/schemas.ts';
import { get, post } from '../../api.ts';

/** Says how to get a link. The link opens in another tab, so the server remembers which page was wanted here. */
export function SignInPage() {
  const [help, setHelp] = useState<SignInHelp>();
  useEffect(() => {
    document.title = 'Sign in · Muster';
    const wanted = location.pathname + location.search;
    const start = () => post<SignInHelp>(`/sign-in-help?${new URLSearchParams({ wanted })}`).then(setHelp, () => {});
    const resume = () => (location.pathname === '/sign-in' ? location.replace('/') : location.reload());
    // The person may be back from signing in.
    const onFocus = () => get('/me').then(resume, start);
    if (location.pathname === '/sign-in') onFocus();
    else start();
    addEventListener('focus', onFocus);
    return () => removeEventListener('focus', onFocus);
  }, []);

  return (
    <div class="sign-in panel">
      <h1>Sign in from chat</h1>
      <p>Muster has no passwords. Your chat account signs you in.</p>
      <ol>
        <li>
          {help ? (
            help.ways.map(({ where, command }) => (
              <p key={where}>
                In {where}, type <code>{command}</code>
              </p>
            ))
          ) : (
            <p>
              In chat, send Muster the command <code>web</code>
            </p>
          )}
        </li>
        <li>Open the link in the answer, in this browser. Only you can see it.</li>
        <li>Press the button with your name. You then get to the page that you wanted.</li>
      </ol>
    </div>
  );
}
