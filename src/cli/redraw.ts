import logUpdate from 'log-update';

/** Replaces what was last drawn on the terminal. log-update's own patching leaves stale lines when the height changes. */
export function redraw(text: string, above?: string): void {
  logUpdate.clear();
  if (above) console.log(above);
  logUpdate(text);
}
