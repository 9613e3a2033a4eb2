// What Enter does with a typed name. A whole name wins: a player's, whether they are on or not, and then a tag's.

import { bestFirst, sameName } from "../logic/names.js";
import { isWholeMatch } from "../logic/tags.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Inquiry } from "./inquiry.js" */
/** @import { MapModel } from "./map-model.js" */
/** @import { TagSearch } from "./tag-search.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {Pick<ApiClient, "players">} api
 * @param {TagSearch} tagSearch
 * @param {(message: string) => void} tell
 * @returns {(name: string) => Promise<void>} Follows a player who is on, opens the journey of one who is not, or goes to a tag.
 */
export function playerFinder(model, inquiry, api, tagSearch, tell) {
  let searches = 0;
  /** @param {string} playerId */
  function follow(playerId) {
    if (!sameName(inquiry.journey.player ?? "", playerId)) inquiry.journey.close();
    model.follow(playerId);
  }

  return async (name) => {
    const search = ++searches;
    const best = bestFirst(model.roster, name).at(0)?.playerId;
    if (best !== undefined && sameName(best, name)) return follow(best);
    const { history } = model.can;
    const [answer, found] = await Promise.all([
      history ? api.players({ player: name }).catch(() => null) : { players: [], partial: false },
      tagSearch.find(name).catch(() => null),
    ]);
    if (search !== searches) return;
    const [recorded, tag] = [answer?.players.at(0)?.playerId, found?.tags.at(0)];
    if (recorded !== undefined) inquiry.journey.open(recorded);
    else if (tag && isWholeMatch(tag)) tagSearch.goTo(tag);
    // If history cannot say, the journey shows why, which is better than following someone else.
    else if (answer?.partial !== false) inquiry.journey.open(name);
    else if (best !== undefined) follow(best);
    else if (tag) tagSearch.goTo(tag);
    else if (history) inquiry.journey.open(name);
    else tell("Nobody by that name is on.");
  };
}
