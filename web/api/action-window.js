// The actions around the playhead.

import { coverageOf } from "../logic/lacks.js";
import { PlayheadWindow } from "./playhead-window.js";

/** @import { ApiClient } from "./client.js" */
/** @import { Action } from "./types.js" */

const MAX_ACTIONS = 5000;

/** @extends {PlayheadWindow<Action>} */
export class ActionWindow extends PlayheadWindow {
  /**
   * @param {Pick<ApiClient, "actions" | "revisions">} api
   * @param {() => void} onChange
   */
  constructor(api, onChange) {
    super(api.revisions, onChange, async ({ filter, timeMs, trailMs }, range, signal) => {
      // In a timelapse, the terrain shows what is built.
      const action = range.tolerance > 1 ? "removals" : undefined;
      const since = async (/** @type {number} */ fromMs) => {
        const page = await api.actions({ ...filter, action, from: fromMs, to: range.toMs, limit: MAX_ACTIONS }, signal);
        const toMs = page.next ? (page.actions.at(-1)?.timeMs ?? -Infinity) - 1 : Infinity;
        return { items: page.actions, complete: { fromMs, toMs }, ...coverageOf([page]) };
      };
      const answer = await since(range.fromMs);
      // On a busy surface, the margin behind the playhead may have taken all the room.
      return answer.complete.toMs > timeMs ? answer : since(timeMs - trailMs);
    });
  }
}
