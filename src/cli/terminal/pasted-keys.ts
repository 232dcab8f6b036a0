const FIRST_LINE = /BEGIN [\w ]*KEY|PuTTY-User-Key-File/;
const LAST_LINE = /END [\w ]*KEY|Private-(MAC|Hash):/;

/**
 * Joins the lines of a pasted key file into one command. Sent alone, each line of a private key would be quoted in an
 * error. A line such as `:quit` ends a paste that was cut short.
 */
export async function* withKeysJoined(lines: AsyncIterable<string>): AsyncGenerator<string> {
  const pasted: string[] = [];
  for await (const line of lines) {
    if (line.startsWith(':') || (pasted.length === 0 && !FIRST_LINE.test(line))) {
      if (pasted.length > 0) yield pasted.splice(0).join(' ');
      yield line;
      continue;
    }
    pasted.push(line);
    if (LAST_LINE.test(line)) yield pasted.splice(0).join(' ');
  }
  if (pasted.length > 0) yield pasted.join(' ');
}
