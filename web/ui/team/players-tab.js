// Hiding a player, leaving them unrecorded, and the list of those who are either.

import { counted, inSentence } from "../../logic/wording.js";
import { make } from "../dom.js";
import { agrees, button, entry, fill, form, input, labelled } from "./tab.js";

/** @import { Mode, PlayerModes } from "../../api/types.js" */
/** @import { Tab, TabContext } from "./tab.js" */

/** @type {Record<Mode, {verb: string, means: string}>} */
const MODES = {
  hidden: { verb: "Hide", means: "Recorded, and seen only by moderators and admins." },
  untracked: { verb: "Untrack", means: "Nothing new is recorded, and their past is hidden." },
  visible: { verb: "Make visible", means: "Recorded and shown." },
};
const ALL = /** @type {Mode[]} */ (Object.keys(MODES));

/**
 * @param {TabContext} context
 * @returns {Tab}
 */
export function playersTab({ api }) {
  const name = input("text", "Their name in the game");
  const list = make("ul", "entries");
  const setters = ALL.map((mode) => button(MODES[mode].verb, () => setTyped(mode)));
  const help = "A hidden player is seen only by moderators and admins. Of an untracked one, nothing new is recorded either.";

  /**
   * @param {string} player
   * @param {Mode} mode
   */
  async function set(player, mode) {
    const who = inSentence(player);
    const question = `Stop recording ${who} on every server? What they do from now on cannot be looked up later.`;
    if (mode === "untracked" && !(await agrees(question, MODES.untracked.verb))) return "";
    const { warning } = await api.send("PUT", "v1/players/{player}/privacy", { names: { player }, body: { mode } });
    return `${who} is now ${mode}. ${warning ? `But ${warning}.` : MODES[mode].means}`;
  }

  /** @param {Mode} mode */
  async function setTyped(mode) {
    const player = name.value.trim();
    if (player === "") throw new Error("Type a player's name first.");
    const outcome = await set(player, mode);
    // Someone who comes back from being untracked is expected to be unknown.
    if (outcome === "" || mode === "visible") return outcome;
    const known = await api.players({ player }).catch(() => null);
    return known?.players.length === 0 ? `${outcome} Nobody of that name has played yet, so check its spelling.` : outcome;
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {PlayerModes} */
    const { players, unnamed, partial } = await api.send("GET", "v1/privacy", { signal });
    const rows = players.map(({ playerId, mode }) => {
      const buttons = ALL.filter((other) => other !== mode).map((other) => button(MODES[other].verb, () => set(playerId, other)));
      return entry({ title: playerId, badge: mode, tone: mode === "hidden" ? "warn" : "bad", facts: [], buttons });
    });
    const why = "They are erased, or have not played, so Spoor has no name for them. Typing it above still works.";
    if (unnamed > 0) rows.push(entry({ title: counted(unnamed, "unnamed player"), facts: [why] }));
    if (partial) rows.push(make("li", "none", "Part of history cannot be read, so names may be missing."));
    fill(list, rows, "Nobody is hidden or untracked.");
  }

  // Enter chooses none of the three.
  const fields = form(() => setters[0].focus(), labelled("Player", name), make("div", "buttons", ...setters));
  return {
    id: "players",
    label: "Players",
    needs: "moderate",
    element: make("div", "", fields, make("p", "quiet", help), make("h3", "caption", "Hidden or untracked"), list),
    load,
    choose: (player) => (name.value = player),
  };
}
