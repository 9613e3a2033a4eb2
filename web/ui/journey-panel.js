// One player: their totals, and their sessions across the cluster, newest first.

import { watchChanges } from "../logic/changes.js";
import { formatDuration } from "../logic/time-format.js";
import { counted, inSentence } from "../logic/wording.js";
import { worldAt, worldsOf } from "../logic/worlds.js";
import { replayRow, showAnswer, worldBadge } from "./answer-rows.js";
import { byId, find, make, setText, show } from "./dom.js";

/** @import { Place, PlayerTotals, Stay } from "../api/types.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {() => void} closeList
 * @param {(player: string) => void} moderate
 */
export function bindJourneyPanel(model, inquiry, closeList, moderate) {
  const search = find("player-search", HTMLInputElement);
  const changed = watchChanges();
  byId("journey-close").addEventListener("click", () => inquiry.journey.close());
  byId("journey-moderate").addEventListener("click", () => moderate(byId("journey-name").textContent ?? ""));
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
    const { startMs, endMs, endReason, distance, removed = 0, built = 0 } = stay;
    const detail = [
      model.format.short(startMs),
      endMs === null ? "still on" : formatDuration(endMs - startMs),
      counted(Math.round(distance), "tile"),
      ...(built > 0 ? [`${built.toLocaleString("en")} built`] : []),
      ...(endReason === "erased" ? ["the rest is erased"] : []),
    ];
    const title = titleOf(stay, startMs);
    if (stay.kind === "camera") title.push(make("span", "badge", "Camera"));
    if (removed > 0) title.push(make("span", "badge removed", `${removed.toLocaleString("en")} removed`));
    return replayRow(title, detail.join(" · "), () => inquiry.journey.replay(stay));
  }

  /** @param {PlayerTotals} totals */
  function lastSeenRow(totals) {
    const detail = `Last seen ${model.format.short(totals.lastSeenMs)}`;
    return replayRow(titleOf(totals, totals.lastSeenMs), detail, () => inquiry.journey.showLastSeen(totals));
  }

  /**
   * @param {Place} place
   * @param {number} timeMs
   */
  function titleOf(place, timeMs) {
    const world = worldAt(worldsOf(model.cluster.instances, place.instanceId), timeMs);
    return [make("bdi", "clipped", nameOf(place)), ...(world ? [worldBadge(world.worldId)] : [])];
  }

  /** @param {Place} place */
  function nameOf({ instanceId, surface }) {
    return `${inSentence(model.nameOf(instanceId))} · ${inSentence(surface)}`;
  }

  return () => {
    const { player, answer: journey, withdrawn } = inquiry.journey;
    const { format, colours, world } = model;
    show(byId("player-look-up"), search.value.trim() !== "");
    show(byId("journey"), player !== null);
    const isNamed = player !== null && !withdrawn;
    show(byId("journey-moderate"), isNamed && Boolean(model.can.moderate));
    setText(byId("journey-mode"), isNamed ? model.markOf(player) : "");
    if (!changed(player, journey.value, journey.error, format) || player === null) return;

    const { totals = null, elsewhere = null, stays = [] } = journey.value ?? {};
    setText(byId("journey-name"), withdrawn ? "Journey" : (totals?.playerId ?? player));
    byId("journey-name").style.color = withdrawn ? "" : colours.of(totals?.playerId ?? player);
    const during = world ? ` while world ${inSentence(world.worldId)} ran` : "";
    let summary = elsewhere ? `No sessions${during}.` : "Nothing is recorded under this name.";
    if (withdrawn) summary = "Nothing is recorded of this player any more.";
    if (totals) summary = counted(totals.sessions, "session") + during;
    const facts = totals ? Object.entries(factsOf(totals)) : [];
    byId("journey-totals").replaceChildren(...facts.flatMap(([term, text]) => [make("dt", "", term), make("dd", "", text)]));
    showAnswer("journey", journey, { summary, items: stays, rowOf });
    if (elsewhere) byId("journey-list").append(lastSeenRow(elsewhere));
  };
}
