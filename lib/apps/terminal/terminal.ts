import { styleText } from 'node:util';
import { printable } from '../../base/text.ts';
import { createLog, type Fields, LEVELS, type Level, type Log } from '../../clients/telemetry/log.ts';

const COLOURS = { debug: 'gray', info: 'cyan', warn: 'yellow', error: 'red' } as const;
const CLEAR_LINE = '\r\x1b[2K';
const QUIET_PROGRESS_MS = 5000;

/** Log lines and one line of progress, on standard error. */
export class Terminal {
  readonly log: Log;
  readonly #format: 'text' | 'json';
  #progress = '';
  #progressAt = Date.now();

  constructor(least: Level = 'info', format: 'text' | 'json' = 'text') {
    this.#format = format;
    this.log = createLog((level, message, fields) => {
      if (LEVELS.indexOf(level) < LEVELS.indexOf(least)) return;
      const line =
        format === 'json'
          ? JSON.stringify({ timestamp: new Date(), level, message, ...fields })
          : asText(level, message, fields);
      process.stderr.write(this.#isLive ? `${CLEAR_LINE}${line}\n${this.#progress}` : `${line}\n`);
    });
  }

  /** Redraws in place on a terminal, and elsewhere logs a changed line every few seconds. Empty text ends it. */
  progress(text: string): void {
    if (this.#isLive) {
      this.#progress = text.slice(0, (process.stderr.columns || 80) - 1);
      process.stderr.write(CLEAR_LINE + this.#progress);
    } else if (text !== '' && text !== this.#progress && Date.now() - this.#progressAt > QUIET_PROGRESS_MS) {
      this.#progress = text;
      this.#progressAt = Date.now();
      this.log.info(text);
    }
  }

  /** A line of the command's own output. */
  print(line: string): void {
    if (this.#isLive) process.stderr.write(CLEAR_LINE);
    console.log(line);
  }

  get #isLive(): boolean {
    return process.stderr.isTTY && this.#format === 'text';
  }
}

function asText(level: Level, message: string, { cluster, requestId: _, function: _name, ...fields }: Fields): string {
  const details = Object.entries(fields).map(
    ([name, value]) => ` ${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const label = styleText(COLOURS[level], level.padEnd(5), { stream: process.stderr });
  return `${label} ${printable(`${cluster ? `[${cluster}] ` : ''}${message}${details.join('')}`)}`;
}
