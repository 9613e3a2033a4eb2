// Decides what one run of a game must be told about actions, and knows whether it records them.
// It has no clock and does no I/O.

export class ActionSwitch {
  #wish;
  /** The setting that the game was last given, if that is known. @type {boolean | undefined} */
  #commanded;
  /** The game's own word, which it gives only while someone is on. @type {boolean | undefined} */
  #heard;
  #hasFailed = false;

  /** @param {() => boolean} wish Whether the settings ask for actions. */
  constructor(wish) {
    this.#wish = wish;
  }

  get isWanted() {
    return this.#wish();
  }

  /** Until the game speaks, nobody is on and nothing can be missed, unless the game lacks Spoor's Lua altogether. */
  get isRecording() {
    return this.isWanted && (this.#heard ?? !this.#hasFailed);
  }

  /** @param {boolean} isRecording What the game's heartbeat says. */
  hear(isRecording) {
    this.#heard = isRecording;
  }

  /**
   * Gives the game the setting, unless it has it. Call it when the game has started, and then now and again.
   * @param {(command: string) => Promise<void>} send
   */
  async apply(send) {
    const wish = this.isWanted;
    if (wish === this.#commanded) return;
    this.#commanded = wish;
    try {
      await send(`/spoor-actions ${wish ? "start" : "stop"}`);
    } catch (error) {
      [this.#commanded, this.#hasFailed] = [undefined, true];
      throw error;
    }
    // What the game said before is out of date, and with nobody on it says nothing new.
    [this.#heard, this.#hasFailed] = [wish, false];
  }
}
