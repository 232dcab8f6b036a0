export interface Topic {
  deployment?: string;
}

/** Calls `onChange` when something that the topic covers has changed. Returns a function that stops it. */
export function watch({ deployment }: Topic, onChange: () => void): () => void {
  const events = new EventSource(`/api/v1/events?${new URLSearchParams(deployment ? { deployment } : {})}`);
  events.addEventListener('change', onChange);
  return () => events.close();
}
