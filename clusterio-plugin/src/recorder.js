// Dates and addresses the events of one run of a game. It has no clock and does no I/O.

const MS_PER_TICK = 1000 / 60;
/** The messages of one round arrive within this. A later one with the same tick comes from a paused game. */
const ROUND_MS = 1000;

/**
 * @typedef {{ type?: string, tick: number, worldId?: string, online?: number, actions?: boolean, dropped?: number }}
 *   GameEvent
 * @typedef {{ tick: number, events: GameEvent[] }} GameMessage
 * @typedef {Pick<import("./outbox.js").Outbox, "push" | "health" | "droppedInGame">} Sink
 * @typedef {Pick<import("./actions.js").ActionSwitch, "isWanted" | "isRecording" | "hear">} Actions
 */

export class Recorder {
  #instance;
  #sink;
  #actions;
  /** @type {"new" | "running" | "stopped"} */
  #phase = "new";
  /** @type {string | undefined} */
  #worldId;
  #worldSinceMs = 0;
  /** The tick of this run's first message. @type {number | undefined} */
  #firstTick;
  #online = 0;
  /** The game's count of dropped deeds. It is kept in the save, so only its rise is news. @type {number | undefined} */
  #dropped;
  /** What the last heartbeat said about actions. */
  #toldRecording = false;
  /** The latest tick that the game reported, when it did, and when it reported the one before. */
  #round = { tick: -1, timeMs: 0, previousMs: 0 };

  /**
   * @param {{ id: number, name: string }} instance
   * @param {Sink} sink
   * @param {Actions} actions
   */
  constructor(instance, sink, actions) {
    this.#instance = instance;
    this.#sink = sink;
    this.#actions = actions;
  }

  /**
   * @param {GameMessage} message
   * @param {number} nowMs When it arrived.
   */
  receive(message, nowMs) {
    this.#firstTick ??= message.tick;
    // Actions come in messages of their own and on any tick, so they are no round.
    if (message.events[0]?.type === "action") this.#receiveActions(message, nowMs);
    else this.#receiveRound(message, nowMs);
    // A game's last output can be read after its exit, and must not leave sessions open.
    if (this.#phase === "stopped") this.#push({ type: "instanceStop" }, nowMs);
    else this.#phase = "running";
  }

  /**
   * @param {GameMessage} message
   * @param {number} nowMs
   */
  #receiveActions({ tick, events }, nowMs) {
    this.tellChange(nowMs);
    // Until the game has taken its command, it acts on the one in its save.
    if (!this.#actions.isWanted) return;
    for (const event of events) {
      // A save keeps the deeds that were being gathered, which the run that made it went on to send.
      if (event.tick < (this.#firstTick ?? tick)) continue;
      // The game gathers deeds for a second before it sends them.
      const datedMs = Math.round(nowMs - (tick - event.tick) * MS_PER_TICK);
      this.#push(event, Math.max(datedMs, Math.min(this.#worldSinceMs, nowMs)));
    }
  }

  /**
   * @param {GameMessage} message
   * @param {number} nowMs
   */
  #receiveRound({ tick, events }, nowMs) {
    const isNewRound = tick !== this.#round.tick || Math.abs(nowMs - this.#round.timeMs) > ROUND_MS;
    if (isNewRound) this.#round = { tick, timeMs: nowMs, previousMs: this.#round.timeMs };
    const { timeMs, previousMs } = this.#round;
    for (const event of events) {
      if (event.type === "heartbeat") {
        this.#receiveHeartbeat(event, timeMs);
      } else {
        // The end of a stand is reported a round late. A fast game must not date it before earlier samples.
        const datedMs = Math.round(timeMs - (tick - event.tick) * MS_PER_TICK);
        this.#push(event, Math.max(datedMs, Math.min(previousMs, timeMs)));
      }
    }
  }

  /**
   * @param {GameEvent} event
   * @param {number} timeMs
   */
  #receiveHeartbeat({ worldId, online = 0, actions = false, dropped = 0 }, timeMs) {
    const isNewWorld = worldId !== this.#worldId;
    const newlyDropped = dropped - (this.#dropped ?? dropped);
    [this.#worldId, this.#online, this.#dropped] = [worldId, online, dropped];
    this.#actions.hear(actions);
    if (isNewWorld) this.#worldSinceMs = timeMs;
    if (newlyDropped > 0) this.#sink.droppedInGame(newlyDropped);
    // A world begins at its first heartbeat, which therefore has to precede its positions.
    if (isNewWorld || newlyDropped > 0) this.heartbeat(timeMs);
    else this.tellChange(timeMs);
  }

  /**
   * Sends a heartbeat if this is not the world that the last one named.
   * @param {string | undefined} worldId
   * @param {number} nowMs
   */
  enter(worldId, nowMs) {
    if (worldId === this.#worldId) return;
    [this.#worldId, this.#worldSinceMs] = [worldId, nowMs];
    this.heartbeat(nowMs);
  }

  /**
   * Sends a heartbeat if actions have been turned on or off since the last, because Spoor dates its gaps by them.
   * @param {number} nowMs
   */
  tellChange(nowMs) {
    if (this.#actions.isRecording !== this.#toldRecording) this.heartbeat(nowMs);
  }

  /** @param {number} nowMs */
  heartbeat(nowMs) {
    if (this.#phase === "stopped") return;
    this.#phase = "running";
    const status = { instanceName: this.#instance.name, worldId: this.#worldId, online: this.#online };
    this.#toldRecording = this.#actions.isRecording;
    const actions = this.#toldRecording && { actions: true };
    this.#push({ type: "heartbeat", ...status, ...actions, ...this.#sink.health(nowMs) }, nowMs);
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
