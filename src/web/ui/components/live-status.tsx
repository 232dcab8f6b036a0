import { useEffect, useState } from 'preact/hooks';
import { listen } from '../live.ts';
import { Notice } from './layout.tsx';

/** Holds the tab's stream, and says when it is down. `onGap` is called when anything may have changed, roles included. */
export function LiveStatus({ onGap }: { onGap(): void }) {
  const [isLive, setLive] = useState(true);
  useEffect(() => listen({ onChange: ({ all }) => all && onGap(), onStatus: setLive }), [onGap]);
  return (
    <div role="status" class={isLive ? 'visually-hidden' : undefined}>
      {!isLive && (
        <Notice tone="warning">
          <strong>This page is not live.</strong> It keeps trying to reconnect, and will catch up by itself. If this
          lasts, check your connection, or use Muster in chat.
        </Notice>
      )}
    </div>
  );
}
