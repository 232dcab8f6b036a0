import { Check, Copy } from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';

/** A browser gives the clipboard only to a page on HTTPS or loopback. Elsewhere there is no button. */
export function CopyButton({ text, what = text }: { text: string; what?: string }) {
  const [result, setResult] = useState<'Copied' | 'The browser refused to copy'>();
  useEffect(() => {
    const timer = result && setTimeout(() => setResult(undefined), 2000);
    return () => clearTimeout(timer);
  }, [result]);
  if (!navigator.clipboard) return null;
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setResult('Copied'),
      () => setResult('The browser refused to copy'),
    );
  return (
    <>
      <button type="button" class="copy-button" aria-label={`Copy ${what}`} title="Copy" onClick={copy}>
        {result === 'Copied' ? <Check aria-hidden /> : <Copy aria-hidden />}
      </button>
      <span role="status" class={result && result !== 'Copied' ? 'field-error' : 'visually-hidden'}>
        {result}
      </span>
    </>
  );
}
