import type { Readable } from 'node:stream';

const LINE_BREAK = /\r\n?|\n/;

/**
 * Hands on a stream's text line by line. Of a line longer than `longest` it keeps only the start, and tells of the
 * rest in a line of its own: a secret that was cut through then ends its line, where the masker looks for one.
 */
export function readLines(input: Readable, onLine: (line: string) => void, longest = Infinity): void {
  let line = '';
  let leftOut = 0;
  let afterReturn = false;

  const add = (text: string) => {
    const kept = text.slice(0, longest - line.length);
    line += kept;
    leftOut += text.length - kept.length;
  };
  const endLine = () => {
    onLine(line);
    if (leftOut > 0) onLine(`… ${leftOut} characters left out …`);
    line = '';
    leftOut = 0;
  };

  input.setEncoding('utf8');
  input.on('data', (chunk: string) => {
    const [first = '', ...others] = (afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk).split(LINE_BREAK);
    afterReturn = chunk.endsWith('\r');
    add(first);
    for (const text of others) {
      endLine();
      add(text);
    }
  });
  input.on('end', () => line && endLine());
}
