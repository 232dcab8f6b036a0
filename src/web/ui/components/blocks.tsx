import { type Block, type Span, spansOf, type Text } from '../../../cards/card.ts';
import { Time } from './time.tsx';

function spanView(span: Span) {
  if (typeof span === 'string') return span;
  if ('code' in span) return <code>{span.code}</code>;
  if ('strong' in span) return <strong>{span.strong}</strong>;
  return 'time' in span ? <Time at={span.time} /> : <bdi>@{span.mention.name}</bdi>;
}

export const RichText = ({ text }: { text: Text }) => <>{spansOf(text).map(spanView)}</>;

function blockView(block: Block) {
  switch (block.type) {
    case 'text':
      return (
        <p>
          <RichText text={block.text} />
        </p>
      );
    case 'fields':
      return (
        <dl class="fields">
          {block.fields.map(({ label, value }) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>
                <RichText text={value} />
              </dd>
            </div>
          ))}
        </dl>
      );
    case 'list':
      return (
        <ul>
          {block.items.map((item, at) => (
            <li key={at}>
              <RichText text={item} />
            </li>
          ))}
          {Boolean(block.unlisted) && <li class="muted">and {block.unlisted} more</li>}
        </ul>
      );
    case 'table':
      return (
        <table class="table">
          <thead>
            <tr>{block.columns.map((column) => (column ? <th key={column}>{column}</th> : <td key={column} />))}</tr>
          </thead>
          <tbody>
            {block.rows.map((row, at) => (
              <tr key={at}>
                {row.map((cell, column) => (
                  <td key={column} data-label={block.columns[column]}>
                    {cell || undefined}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      );
    case 'code':
      return <pre>{block.text}</pre>;
    case 'progress':
      return (
        <label class="row">
          <progress value={block.done} max={block.total} />
          {block.label}
        </label>
      );
  }
}

export const Blocks = ({ blocks }: { blocks: Block[] }) =>
  blocks.length > 0 ? <div class="blocks stack tight">{blocks.map(blockView)}</div> : null;
