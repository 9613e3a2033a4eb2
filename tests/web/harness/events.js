// Events for tests to send.

/** A position now, on nauvis of instance 1 unless `fields` says otherwise. */
export function position(playerId, x, y, fields = {}) {
  return { playerId, instanceId: "1", surface: "nauvis", x, y, ...fields };
}

/** The end of a player's session, on instance 1 unless `fields` says otherwise. */
export function leave(playerId, fields = {}) {
  return { type: "sessionEnd", playerId, instanceId: "1", ...fields };
}

/** One position a second from `startMs`, both ends included, at the `[x, y]` that `route(second)` gives. */
export function walk(playerId, startMs, seconds, route, fields = {}) {
  return Array.from({ length: seconds + 1 }, (_, second) =>
    position(playerId, ...route(second), { timeMs: startMs + second * 1000, ...fields }),
  );
}

/** A whole minute, about this many minutes ago. */
export function minutesAgo(minutes) {
  return (Math.floor(Date.now() / 60_000) - minutes) * 60_000;
}
