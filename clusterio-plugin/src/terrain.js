// Passes on the chunks and tags of one run of a game, and decides when the game must send them all again.
// It has no clock and does no I/O.
//
// The game sends the whole map in a *pass*, and from then on what changes. It numbers a pass's events, and its save
// keeps the count. So a save with the ledger's count believes just what Spoor has, and any other needs a new pass.

/**
 * @typedef {Pick<import("./outbox.js").Outbox, "push" | "lost" | "isEmpty">} Sink
 * @typedef {Pick<import("./ledger.js").Ledger, "sent" | "lost" | "heard" | "tagged" | "keep">} Ledger
 * @typedef {{ force: string, url: string }} Wish Whose map goes to which Spoor.
 * @typedef {{ type: string, pass?: string, serial?: number, worldId?: string, tick?: number, surface?: string,
 *   tagId?: string, all?: boolean }} Message An event, or else the game's `count`, or that its tags are all `listed`.
 */

/** Past this many, the surfaces that got their tags first are forgotten. */
const MOST_TAGGED = 4096;

export class TerrainFeed {
  #instanceId;
  #sink;
  #ledger;
  #wish;
  #newPass;
  /** What the game was last told in this run, if that is known. @type {"report" | "start" | "stop" | undefined} */
  #commanded;
  /** How many events the sink had lost at the last look. */
  #lostSeen = 0;
  /** The surfaces whose tags were sent in a pass of this run, until all have been. @type {Set<string> | undefined} */
  #listed;
  /** The tick of the last tag, and its time. */
  #moment = { tick: -1, timeMs: 0 };

  /**
   * @param {number} instanceId
   * @param {{ terrain: Sink, ledger: Ledger }} office
   * @param {() => Wish | null | undefined} wish Null is off, and undefined is not known yet.
   * @param {() => string} newPass Gives an id that no save has.
   */
  constructor(instanceId, { terrain, ledger }, wish, newPass) {
    this.#instanceId = String(instanceId);
    this.#sink = terrain;
    this.#ledger = ledger;
    this.#wish = wish;
    this.#newPass = newPass;
  }

  /**
   * @param {Message} message
   * @param {number} nowMs When it arrived.
   * @returns {boolean} Whether it shows that the save is not the one in the ledger, so that a command is due.
   */
  receive({ pass, serial, ...event }, nowMs) {
    const { sent } = this.#ledger;
    // A game goes on with its old pass until it has taken the command for a new one.
    if (!sent || (pass !== sent.pass && this.#commanded === "start")) return false;
    const isEvent = event.type === "chunk" || event.type === "tag";
    const isUnwanted = this.#wish() !== undefined && !this.#isWanted(sent);
    if (pass !== sent.pass || serial !== sent.serial + Number(isEvent) || isUnwanted) {
      this.#ledger.sent = null;
      this.#ledger.keep();
      return this.#commanded === "report";
    }
    sent.serial = serial;
    if (event.type === "chunk") this.#push(event, nowMs);
    else if (event.type === "tag") this.#receiveTag(event, nowMs);
    else if (event.type === "listed") this.#removeUnlisted(event, nowMs);
    this.#ledger.keep();
    return false;
  }

  /** Returns the command that the game needs now, if any. Call it when the game has started, and then now and again. */
  nextCommand() {
    const [wish, ledger] = [this.#wish(), this.#ledger];
    if (wish === undefined) return undefined;
    const { lost, isEmpty } = this.#sink;
    // Starting over while the trouble lasts would only lose more.
    const canMakeGood = lost > ledger.lost && lost === this.#lostSeen && isEmpty;
    this.#lostSeen = lost;
    if (!wish) {
      ledger.sent = null;
      return this.#commanded === "stop" ? undefined : this.#command("stop");
    }
    const generation = ledger.heard?.url === wish.url ? ledger.heard.generation : undefined;
    const { sent } = ledger;
    if (sent && this.#isWanted(sent) && !canMakeGood && (generation ?? sent.generation) === sent.generation) {
      return this.#commanded ? undefined : this.#command("report");
    }
    const pass = this.#newPass();
    [ledger.sent, ledger.lost, this.#listed] = [{ ...wish, pass, serial: 0, generation }, lost, new Set()];
    return `${this.#command("start")}=${pass} ${wish.force}`;
  }

  /** The game may or may not have acted on a command that failed, so it needs another. */
  commandFailed() {
    if (this.#commanded === "start") this.#ledger.sent = null;
    this.#commanded = undefined;
  }

  /** @param {"report" | "start" | "stop"} name */
  #command(name) {
    this.#commanded = name;
    return `/spoor-terrain ${name}`;
  }

  /** @param {Wish} sent */
  #isWanted({ force, url }) {
    const wish = this.#wish();
    return wish?.force === force && wish.url === url;
  }

  /**
   * @param {Message} tag
   * @param {number} nowMs
   */
  #receiveTag(tag, nowMs) {
    const { tick = 0, worldId, surface = "" } = tag;
    const ledger = this.#ledger;
    if (ledger.tagged.worldId !== worldId) ledger.tagged = { worldId, surfaces: [] };
    const { surfaces } = ledger.tagged;
    if (tag.tagId && !surfaces.includes(surface)) ledger.tagged.surfaces = [...surfaces, surface].slice(-MOST_TAGGED);
    this.#listed?.add(surface);
    // The removal of a surface's tags and those that follow it have one time, so that none is missing for a moment.
    if (tick !== this.#moment.tick || tag.all || !("existing" in tag)) this.#moment = { tick, timeMs: nowMs };
    this.#push(tag, this.#moment.timeMs);
  }

  /**
   * A save that went back knows nothing of the surfaces that were made since, and so cannot remove their tags.
   * @param {Message} message
   * @param {number} nowMs
   */
  #removeUnlisted({ worldId }, nowMs) {
    const [listed, { tagged }] = [this.#listed, this.#ledger];
    this.#listed = undefined;
    if (!listed || tagged.worldId !== worldId) return;
    for (const surface of tagged.surfaces) {
      if (!listed.has(surface)) this.#push({ type: "tag", surface, removed: true, all: true }, nowMs);
    }
    tagged.surfaces = tagged.surfaces.filter((surface) => listed.has(surface));
  }

  /**
   * @param {object} event
   * @param {number} timeMs
   */
  #push(event, timeMs) {
    this.#sink.push({ ...event, instanceId: this.#instanceId, timeMs });
  }
}
