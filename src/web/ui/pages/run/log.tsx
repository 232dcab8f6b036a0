import { ArrowDownToLine, ScrollText } from 'lucide-preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogBody, RunBody } from '../../../api/runs/schema.ts';
import { type ApiError, get } from '../../api.ts';
import { Panel } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { revealControls } from './text.ts';

/** A worker stores the log every two seconds. */
const PAUSE_MS = 1500;
/** Past this length the page reads the stored log afresh, which has dropped its middle. */
const LONGEST = 1_000_000;

/** Reads a log, and then what it gains for as long as the run is under way. */
function useLog(run: string, status: string, isActive: boolean) {
  const [state, setState] = useState<{ data?: string[]; error?: ApiError }>({});
  const [attempt, setAttempt] = useState(0);
  const read = useRef({ cursor: '', parts: [] as string[] });
  useEffect(() => {
    const abort = new AbortController();
    let timer: ReturnType<typeof setTimeout>;
    async function poll(): Promise<void> {
      const { cursor, parts } = read.current;
      const after = parts.reduce((sum, part) => sum + part.length, 0) > LONGEST ? '' : cursor;
      const next = await get<LogBody>(`/runs/${run}/log?after=${after}`, abort.signal).catch(
        (error: ApiError) => error,
      );
      if (abort.signal.aborted) return;
      if (next instanceof Error) setState((last) => ({ ...last, error: next }));
      else {
        const gained = next.text ? [revealControls(next.text)] : [];
        read.current = { cursor: next.cursor, parts: next.reset ? gained : [...parts, ...gained] };
        setState({ data: read.current.parts });
      }
      if (isActive) timer = setTimeout(poll, document.hidden ? 10 * PAUSE_MS : PAUSE_MS);
    }
    void poll();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [status, attempt]);
  return { ...state, reload: () => setAttempt(attempt + 1) };
}

const isAtEnd = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement) =>
  scrollHeight - scrollTop - clientHeight < 24;

function Lines({ parts }: { parts: string[] }) {
  const box = useRef<HTMLPreElement>(null);
  const [follows, setFollows] = useState(true);
  const goToEnd = () => box.current?.scrollTo({ top: box.current.scrollHeight });
  // The box itself is asked, before it gets the new lines, since a scroll event comes a frame late.
  const wasAtEnd = !box.current || isAtEnd(box.current);
  useLayoutEffect(() => {
    if (wasAtEnd) goToEnd();
  });
  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }) => setFollows(isAtEnd(currentTarget));
  return (
    <div class="log">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre ref={box} role="log" aria-live="off" aria-label="The run's log" tabIndex={0} onScroll={onScroll}>
        {parts}
      </pre>
      {!follows && (
        <button type="button" class="button" onClick={goToEnd}>
          <ArrowDownToLine aria-hidden />
          Go to the end
        </button>
      )}
    </div>
  );
}

function OpenLog({ run, isActive }: { run: RunBody; isActive: boolean }) {
  return (
    <Loaded resource={useLog(run.run, run.status, isActive)} what="the log">
      {(parts) =>
        parts.length > 0 ? (
          <Lines parts={parts} />
        ) : (
          <Empty icon={ScrollText} title={isActive ? 'Nothing is logged yet' : 'This run has no log'}>
            {isActive
              ? 'Keep this page open: lines appear as the run writes them.'
              : 'Nothing was logged, or the log is no longer kept. An admin can keep logs longer under retention.'}
          </Empty>
        )
      }
    </Loaded>
  );
}

/** The log opens by itself for a run that is under way or has failed. */
export function Log({ run }: { run: RunBody }) {
  const isActive = run.status === 'queued' || run.status === 'running';
  const isWanted = isActive || run.status === 'failed' || run.status === 'interrupted';
  const [isOpen, setOpen] = useState(isWanted);
  useEffect(() => setOpen((was) => was || isWanted), [isWanted]);
  const toggle = (
    <button type="button" class="button quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
      {isOpen ? 'Hide the log' : 'Show the log'}
    </button>
  );
  return (
    <div class={isOpen ? undefined : 'log-closed'}>
      <Panel title="Log" actions={toggle} flush>
        {isOpen && <OpenLog run={run} isActive={isActive} />}
      </Panel>
    </div>
  );
}
