import { STATUS_CODES } from 'node:http';

export interface Reply {
  status: number;
  text?: string;
}

/** Thrown to end a request early with this reply. */
export class EarlyReply extends Error {
  constructor(readonly reply: Reply) {
    super(reply.text);
  }
}

/** A reply as it is written to a connection that asked to become a WebSocket. */
export const rawReply = ({ status, text = '' }: Reply): string =>
  `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: ${text.length}\r\n\r\n${text}`;

export const MOST_BODY_BYTES = 64 * 1024;

export const MALFORMED = { status: 400, text: 'This is not a report of the join script.\n' };
/** The same reply for every token failure, so that a caller cannot learn which machines exist. */
export const REFUSED = { status: 401, text: "The token is wrong, used, expired or another machine's.\n" };
export const NOT_FOUND = { status: 404, text: 'There is nothing here.\n' };
export const TOO_LARGE = { status: 413, text: 'The body is over 64 KB.\n' };
export const SCRIPT_FAILED = { status: 422, text: "The script's error is on record. Try again shortly.\n" };
export const NOT_WEBSOCKET = { status: 426, text: 'A runner connects by WebSocket. Let every proxy pass it.\n' };
export const TOO_MANY = { status: 429, text: 'Too many requests. Try again shortly.\n' };
export const INTERNAL_ERROR_REPLY = { status: 500, text: 'Muster met a fault of its own.\n' };
export const NOT_YET = { status: 503, text: 'This machine is not on record yet. Try again shortly.\n' };
export const UNAVAILABLE_REPLY = { status: 503, text: 'Muster cannot take calls now. Try again shortly.\n' };
