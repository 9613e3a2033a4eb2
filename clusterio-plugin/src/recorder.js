// Dates and addresses the events of one run of a game. It has no clock and does no I/O.

const MS_PER_TICK = 1000 / 60;
/** The messages of one round arrive within this. A later one with the same tick comes from a paused game. */
const ROUND_MS = 1000;

/**
 * @typedef {{ type?: string, tick: number, worldId?: string, online?: number }} GameEvent
 * @typedef {{ tick: number, events: GameEvent[] }} GameMessage
 * @typedef {Pick<import("./outbox.js").Outbox, "push" | "health">} Sink
 */

export class Recorder {
  #instance;
  #sink;
  /** @type {"new" | "running" | "stopped"} */
  #phase = "new";
  /** @type {string | undefined} */
  #worldId;
  #online = 0;
  /** The latest tick that the game reported, when it did, and when it reported the one before. */
  #round = { tick: -1, timeMs: 0, previousMs: 0 };

  /**
   * @param {{ id: number, name: string }} instance
   * @param {Sink} sink
   */
  constructor(instance, sink) {
    this.#instance = instance;
    this.#sink = sink;
  }

  /**
   * @param {GameMessage} message
   * @param {number} nowMs When it arrived.
   */
  receive({ tick, events }, nowMs) {
    const isNewRound = tick !== this.#round.tick || Math.abs(nowMs - this.#round.timeMs) > ROUND_MS;
    if (isNewRound) this.#round = { tick, timeMs: nowMs, previousMs: this.#round.timeMs };
    const { timeMs, previousMs } = this.#round;
    for (const event of events) {
      if (event.type === "heartbeat") {
        const isNewWorld = event.worldId !== this.#worldId;
        this.#worldId = event.worldId;
        this.#online = event.online ?? 0;
        // A world begins at its first heartbeat, which therefore has to precede its positions.
        if (isNewWorld) this.heartbeat(timeMs);
      } else {
        // The end of a stand is reported a round late. A fast game must not date it before earlier samples.
        const datedMs = Math.round(timeMs - (tick - event.tick) * MS_PER_TICK);
        this.#push(event, Math.max(datedMs, Math.min(previousMs, timeMs)));
      }
    }
    // A game's last output can be read after its exit, and must not leave sessions open.
    if (this.#phase === "stopped") this.#push({ type: "instanceStop" }, nowMs);
    else this.#phase = "running";
  }

  /** @param {number} nowMs */
  heartbeat(nowMs) {
    if (this.#phase === "stopped") return;
    this.#phase = "running";
    const status = { instanceName: this.#instance.name, worldId: this.#worldId, online: this.#online };
    this.#push({ type: "heartbeat", ...status, ...this.#sink.health(nowMs) }, nowMs);
  }

  /**
   * Ends every session, if the game ran at all: Clusterio also loads plugins just to create a save.
   * @param {number} nowMs
   */
  stop(nowMs) {
    if (this.#phase === "running") this.#push({ type: "instanceStop" }, nowMs);
    this.#phase = "stopped";
  }

  /**
   * @param {object} event
   * @param {number} timeMs
   */
  #push(event, timeMs) {
    this.#sink.push({ ...event, instanceId: String(this.#instance.id), timeMs });
  }
}
