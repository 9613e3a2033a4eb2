// Who did what in the circle: the suspects in the server's ranking, and folded below them, those who only passed by.

import { deedInWords, effectOf } from "../logic/actions.js";
import { watchChanges } from "../logic/changes.js";
import { isSuspect, remoteOf, standingOf, timesOf, totalsOf, whoseOf } from "../logic/suspects.js";
import { counted } from "../logic/wording.js";
import { formatSpan, journeyButton, playerTitle, replayRow, showList, worldBadge } from "./answer-rows.js";
import { byId, find, make, setText, show } from "./dom.js";

/** @import { Involved, Tally } from "../api/types.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

const TARGETS_SHOWN = 5;

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 */
export function bindSuspectList(model, inquiry) {
  const [passers, visits] = [find("passers", HTMLDetailsElement), find("visits-fold", HTMLDetailsElement)];
  const [changed, askedAnew, outcomeChanged] = [watchChanges(), watchChanges(), watchChanges()];

  /**
   * @param {Involved} player
   * @param {string} detail
   * @param {boolean} isNew
   */
  function playerRow(player, detail, isNew) {
    const { worldId } = player.moment;
    const title = playerTitle(player.playerId, model);
    if (isNew) title.push(make("span", "badge new", "New"));
    if (worldId !== undefined && model.worlds.length > 0) title.push(worldBadge(worldId));
    const row = replayRow(title, detail, () => inquiry.visits.replayMoment(player));
    row.append(journeyButton(() => inquiry.journey.open(player.playerId)));
    return row;
  }

  /**
   * @param {Involved} player
   * @param {number} recordedFromMs
   */
  function suspectRow(player, recordedFromMs) {
    const { isNew, text } = standingOf(player, recordedFromMs);
    const { fromMs, toMs } = timesOf(player);
    const lineOf = (/** @type {Tally} */ tally) =>
      make("p", `tally ${effectOf(tally.action)}`, make("span", "", deedInWords(tally)), " ", make("span", "whose", whoseOf(tally, player.playerId)));
    const lines = player.targets.map(lineOf);
    // One line is no longer than the fold that would hide it.
    const folded = lines.length > TARGETS_SHOWN + 1 ? lines.splice(TARGETS_SHOWN) : [];
    const fold = folded.length > 0 ? [make("details", "", make("summary", "", `${folded.length} more`), ...folded)] : [];
    const notes = [remoteOf(player), formatSpan(model.format, fromMs, toMs), text].flatMap((note) => note ?? []);
    const row = playerRow(player, totalsOf(player), isNew);
    row.classList.toggle("remover", player.removed > 0);
    row.append(make("div", "evidence", ...lines, ...fold, ...notes.map((note) => make("p", "quiet", note))));
    return row;
  }

  /**
   * @param {Involved} player
   * @param {number} recordedFromMs
   */
  function passerRow(player, recordedFromMs) {
    const detail = `${counted(player.visits, "visit")} · ${formatSpan(model.format, player.firstMs, player.lastMs)}`;
    return playerRow(player, detail, standingOf(player, recordedFromMs).isNew);
  }

  return () => {
    const { asked, incident, answer } = inquiry.visits;
    if (!model.can.actions || !changed(asked, incident.value, incident.error, answer.value, model.format, model.modes, model.worlds.length)) return;
    const { players = [] } = incident.value ?? {};
    const [suspects, others] = [players.filter(isSuspect), players.filter((player) => !isSuspect(player))];
    const recordedFromMs = model.cluster.instances
      .flatMap(({ surfaces }) => surfaces)
      .reduce((first, { fromMs }) => Math.min(first, fromMs), Infinity);
    showList("suspects-list", suspects, (player) => suspectRow(player, recordedFromMs), "Show more");
    showList("passers-list", others, (player) => passerRow(player, recordedFromMs), "Show more");
    show(passers, others.length > 0);
    show(visits, Boolean(answer.value?.visits.length));
    setText(byId("passers-title"), `${counted(others.length, "player")} only passed by`);
    setText(byId("visits-fold-title"), `Every visit (${(answer.value?.visits.length ?? 0).toLocaleString("en")})`);

    // The folds are the viewer's, until there is another question or its outcome turns.
    if (askedAnew(asked)) passers.open = visits.open = false;
    if (!incident.answered || !outcomeChanged(asked, suspects.length > 0)) return;
    visits.open ||= suspects.length === 0;
    // A phone has no room for both the question and its first suspect.
    byId("suspects-list").firstElementChild?.scrollIntoView({ block: "nearest" });
  };
}
