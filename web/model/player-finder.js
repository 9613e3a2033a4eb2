// What Enter does with a typed name. A whole name wins, whether its player is on or not.

import { bestFirst, sameName } from "../logic/names.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Inquiry } from "./inquiry.js" */
/** @import { MapModel } from "./map-model.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {Pick<ApiClient, "players">} api
 * @param {(message: string) => void} tell
 * @returns {(name: string) => Promise<void>} Follows a player who is on, and opens the journey of one who is not.
 */
export function playerFinder(model, inquiry, api, tell) {
  let searches = 0;
  /** @param {string} playerId */
  function follow(playerId) {
    if (!sameName(inquiry.journey.player ?? "", playerId)) inquiry.journey.close();
    model.follow(playerId);
  }

  return async (name) => {
    const search = ++searches;
    const best = bestFirst(model.roster, name).at(0)?.playerId;
    if (best !== undefined && (sameName(best, name) || !model.can.history)) return follow(best);
    if (!model.can.history) return tell("Nobody by that name is on.");
    // If history cannot say, the journey shows why, which is better than following someone else.
    const answer = await api.players({ player: name }).catch(() => null);
    if (search !== searches) return;
    const recorded = answer?.players.at(0)?.playerId;
    if (best !== undefined && recorded === undefined && answer?.partial === false) follow(best);
    else inquiry.journey.open(recorded ?? name);
  };
}
