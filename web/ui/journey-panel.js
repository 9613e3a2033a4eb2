// One player: their totals, and their sessions across the cluster, newest first.

import { watchChanges } from "../logic/changes.js";
import { formatDuration } from "../logic/time-format.js";
import { counted, inSentence } from "../logic/wording.js";
import { replayRow, showAnswer } from "./answer-rows.js";
import { byId, find, make, setText, show } from "./dom.js";

/** @import { Place, PlayerTotals, Stay } from "../api/types.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {() => void} closeList
 */
export function bindJourneyPanel(model, inquiry, closeList) {
  const search = find("player-search", HTMLInputElement);
  const changed = watchChanges();
  byId("journey-close").addEventListener("click", () => inquiry.journey.close());
  byId("following-journey").addEventListener("click", () => model.following && inquiry.journey.open(model.following));
  byId("player-look-up").addEventListener("click", () => {
    inquiry.journey.open(search.value.trim());
    closeList();
  });

  /** @param {PlayerTotals} totals */
  function factsOf(totals) {
    const { format } = model;
    return {
      [totals.online ? "Online on" : "Last on"]: nameOf(totals),
      "Last seen": `${format.date(totals.lastSeenMs)}, ${format.clock(totals.lastSeenMs)}`,
      "First seen": format.date(totals.firstSeenMs),
      Played: formatDuration(totals.playedMs),
      Travelled: counted(Math.round(totals.distance), "tile"),
    };
  }

  /** @param {Stay} stay */
  function rowOf(stay) {
    const { startMs, endMs, endReason, distance } = stay;
    const detail = [
      model.format.short(startMs),
      endMs === null ? "still on" : formatDuration(endMs - startMs),
      counted(Math.round(distance), "tile"),
      ...(endReason === "erased" ? ["the rest is erased"] : []),
    ];
    const title = make("bdi", "clipped", nameOf(stay));
    return replayRow([title], detail.join(" · "), () => inquiry.journey.replay(stay));
  }

  /** @param {Place} place */
  function nameOf({ instanceId, surface }) {
    return `${inSentence(model.nameOf(instanceId))} · ${inSentence(surface)}`;
  }

  return () => {
    const { player, answer: journey } = inquiry.journey;
    const { format, colours } = model;
    show(byId("player-look-up"), search.value.trim() !== "");
    show(byId("journey"), player !== null);
    if (!changed(player, journey.value, journey.error, format) || player === null) return;

    const { totals = null, stays = [] } = journey.value ?? {};
    setText(byId("journey-name"), totals?.playerId ?? player);
    byId("journey-name").style.color = colours.of(totals?.playerId ?? player);
    const summary = totals ? counted(totals.sessions, "session") : "Nothing is recorded under this name.";
    const facts = totals ? Object.entries(factsOf(totals)) : [];
    byId("journey-totals").replaceChildren(...facts.flatMap(([term, text]) => [make("dt", "", term), make("dd", "", text)]));
    showAnswer("journey", journey, { summary, items: stays, rowOf });
  };
}
