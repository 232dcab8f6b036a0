import { isAtOrUnder } from '../../../../lib/dotted-paths.ts';
import { revealHidden } from '../../../../lib/hidden-characters.ts';
import type { ChangeAction, ChangeGroup } from '../../../api/runs/schema.ts';
import { aroundDifference, valueText } from './text.ts';

/** In a shorter value, what differs is seen at a glance. */
const MARKED_FROM = 24;
const PLACEHOLDER = /^(unset|\(sensitive\)|\(known after apply\)|\(not kept\))$/;

function Value({ side, value, other }: { side: 'old' | 'new'; value: string | null; other?: string | null }) {
  const label = <span class="visually-hidden">{side}: </span>;
  if (value === null || PLACEHOLDER.test(value)) {
    return (
      <span class="value placeholder">
        {label}
        {value ?? '(differs)'}
      </span>
    );
  }
  const text = valueText(value);
  const isMarked = other && !PLACEHOLDER.test(other) && text.length > MARKED_FROM;
  const [start, middle, end] = isMarked ? aroundDifference(text, valueText(other)) : [text];
  return (
    <span class={`value ${side}`}>
      {label}
      {start}
      {middle && <mark>{middle}</mark>}
      {end}
    </span>
  );
}

interface DifferencesProps extends Pick<ChangeGroup, 'differences' | 'forcedBy'> {
  action: ChangeAction;
}

/** Each attribute's old and new value. What is created has no old one, and what is deleted has no new one. */
export function Differences({ action, differences, forcedBy }: DifferencesProps) {
  if (differences.length === 0) return null;
  const [hasOld, hasNew] = [action !== 'create' && action !== 'action', action !== 'delete'];
  return (
    <dl class="differences">
      {differences.map(({ path, before, after }, at) => (
        <div key={at}>
          <dt>{revealHidden(path)}</dt>
          <dd>
            {hasOld && <Value side="old" value={before} other={hasNew ? after : undefined} />}
            {hasOld && hasNew && <span aria-hidden>→</span>}
            {hasNew && <Value side="new" value={after} other={hasOld ? before : undefined} />}
            {forcedBy.some((cause) => isAtOrUnder(path, cause)) && <span class="forces">forces replacement</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
