import { Download } from 'lucide-preact';
import type { Attachment, Button, Card } from '../../../cards/card.ts';
import { ToneIcon } from './badge.tsx';
import { Blocks, RichText } from './blocks.tsx';

export function download({ name, content }: Attachment): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'text/plain' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A card as chat shows it. It has its buttons only with `onButton`. */
export function CardView({ card, onButton }: { card: Card; onButton?(button: Button): void }) {
  const { tone, title, blocks, link, footer, attachment } = card;
  const buttons = (onButton && card.buttons) ?? [];
  return (
    <article class={`card panel stack tight tone-${tone}`}>
      <p class="card-title">
        <ToneIcon tone={tone} />
        {title}
      </p>
      <Blocks blocks={blocks} />
      {(buttons.length > 0 || link || attachment) && (
        <div class="row">
          {buttons.map((button) => (
            <button
              key={button.command}
              type="button"
              class={`button ${button.style ?? ''}`}
              onClick={() => onButton?.(button)}
            >
              {button.label}
            </button>
          ))}
          {link && (
            // The server may be known here by another of its names, and the session's cookie is for this one.
            <a class="button" href={new URL(link.url).pathname}>
              Open the run
            </a>
          )}
          {attachment && (
            <button type="button" class="button quiet" onClick={() => download(attachment)}>
              <Download aria-hidden />
              {attachment.name}
            </button>
          )}
        </div>
      )}
      {footer && (
        <p class="muted small">
          <RichText text={footer} />
        </p>
      )}
    </article>
  );
}
