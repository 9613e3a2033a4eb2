// Waiting on a condition.

import { setTimeout as pause } from "node:timers/promises";

/** Long enough for a loaded machine. Only a failing test waits this long. */
export const PATIENCE_MS = 30_000;

/** Calls `check` until it stops throwing, and returns its result. Out of patience, throws its last error. */
export async function eventually(check) {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await pause(25);
  }
}
