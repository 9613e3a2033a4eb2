// The zones' panel: the list of zones, the recent alerts, and the banner that tells of a new one.

import { watchChanges } from "../logic/changes.js";
import { folded } from "../logic/names.js";
import { samePlace } from "../logic/places.js";
import { counted, inSentence } from "../logic/wording.js";
import { alertInBrief, alertInWords, latenessOf, previewInWords, recentInWords, triggersInWords } from "../logic/zone-words.js";
import { caveatsOf, playerTitle, replayRow, showList } from "./answer-rows.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "./dom.js";
import { bindZoneForm } from "./zone-form.js";

/** @import { Held } from "../api/held.js" */
/** @import { Alert, Place, Zone } from "../api/types.js" */
/** @import { AlertList } from "../api/zones.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { Zones } from "../model/zones.js" */

/** With more zones than this, there is a field to find one. */
const FEW = 8;
const TABS = /** @type {const} */ (["zones", "alerts"]);

/**
 * @param {MapModel} model
 * @param {Zones} zones
 * @param {{leave: () => void}} tool
 * @param {() => void} closePlayers On a small screen, their list lies in the panel's place.
 */
export function bindZonePanel(model, zones, tool, closePlayers) {
  const { editor } = zones;
  const [search, kept] = [find("zones-search", HTMLInputElement), find("zones-kept", HTMLInputElement)];
  const [opened, turned, zonesChanged, recentChanged, listChanged] = Array.from({ length: 5 }, watchChanges);
  const updateForm = bindZoneForm(model, editor, placeOf);
  /** @type {Alert | undefined} The one in the banner. */
  let announced;

  for (const tab of TABS) byId(`zones-tab-${tab}`).addEventListener("click", () => zones.turnTo(tab));
  byId("zones-close").addEventListener("click", () => zones.show(false));
  byId("zones-back").addEventListener("click", tool.leave);
  byId("zones-add").addEventListener("click", () => {
    zones.add();
    byId("map").focus();
  });
  search.addEventListener("input", () => model.changed());
  kept.addEventListener("change", () => zones.keep(kept.checked));
  byId("alarm-close").addEventListener("click", () => zones.dismissFresh());
  byId("alarm-watch").addEventListener("click", () => {
    if (!announced) return;
    zones.replay.watch(announced);
    // The others are in the list.
    if (zones.fresh.length > 1) zones.show(true);
    zones.dismissFresh();
  });

  /** @param {Place} place */
  function placeOf({ instanceId, surface }) {
    const name = model.nameOf(instanceId);
    return `${inSentence(surface)} of ${name === instanceId ? "instance " : ""}${inSentence(name)}`;
  }

  /** @param {Zone} zone */
  function zoneRow(zone) {
    const badge = zone.webhook ? [make("span", "badge", zone.webhook.format === "discord" ? "Discord" : "webhook")] : [];
    // A row that reads as before outlives its zone, so it looks the zone up when it is clicked.
    const row = replayRow([make("bdi", "clipped", zone.name), ...badge], `${placeOf(zone)} · ${triggersInWords(zone)}`, () => {
      const current = zones.set?.named(zone.name);
      if (current) zones.choose(current, true);
    });
    row.children[0].setAttribute("title", model.can.admin ? "Show and edit" : "Show");
    return row;
  }

  /** @param {Alert} alert */
  function alertRow(alert) {
    const facts = [alertInWords(alert), model.format.short(alert.timeMs), !zones.editing && placeOf(alert), latenessOf(alert)];
    return replayRow(playerTitle(alert.playerId, model), facts.filter(Boolean).join(" · "), () => zones.replay.watch(alert));
  }

  /**
   * @param {string} id The prefix of its elements' ids.
   * @param {Pick<Held<AlertList>, "value" | "error"> | null} held Without it, the list is emptied.
   * @param {string} summary
   */
  function showAlerts(id, held, summary) {
    const { value = null, error = null } = held ?? {};
    setOutcome(byId(`${id}-summary`), error, held && !value ? "Looking…" : summary);
    byId(`${id}-warnings`).replaceChildren(...caveatsOf(value && { ...value, more: false }).map((text) => make("li", "", text)));
    showList(`${id}-list`, value?.alerts ?? [], alertRow, "Show earlier ones");
  }

  /** @param {boolean} isOnView */
  function showZones(isOnView) {
    const all = (isOnView && zones.set?.all) || [];
    const typed = all.length > FEW ? folded(search.value.trim()) : "";
    const found = typed ? all.filter(({ name }) => folded(name).includes(typed)) : all;
    const [here, elsewhere] = [true, false].map((isHere) => found.filter((zone) => samePlace(zone, model.place) === isHere));
    const none = model.can.admin ? "No zones yet. Draw one round what matters, and hear when someone walks in or removes things." : "No zones yet. An admin can draw one.";
    const count = typed ? `${found.length.toLocaleString("en")} of ${counted(all.length, "zone")}` : `${counted(all.length, "zone")}, ${here.length.toLocaleString("en")} here`;
    setOutcome(byId("zones-summary"), zones.all.error, !zones.set ? "Looking…" : all.length === 0 ? none : count);
    // It keeps the focus while the list is fetched anew.
    if (zones.set) show(byId("zones-finder"), all.length > FEW);
    showList("zones-list", [...here, ...elsewhere], zoneRow, "Show more");
  }

  function showBanner() {
    const { fresh } = zones;
    announced = fresh.at(0);
    show(byId("alarm"), announced !== undefined);
    const more = fresh.length > 1 ? `, and ${counted(fresh.length - 1, "more alert")}` : "";
    setText(byId("alarm-text"), announced ? `${alertInBrief(announced)}${more}` : "");
  }

  return () => {
    const { shown, page, editing, recent, set } = zones;
    const focused = byId("zones").querySelector(":focus");
    if (opened(shown) && shown) closePlayers();
    show(byId("zones"), shown);
    show(byId("zones-back"), editing);
    show(byId("zones-tabs"), !editing);
    show(byId("zones-add"), !editing && Boolean(model.can.admin) && model.place !== null);
    show(byId("zones-editor"), editing);
    for (const tab of TABS) {
      setAttribute(byId(`zones-tab-${tab}`), "aria-pressed", page === tab);
      show(byId(`zones-page-${tab}`), page === tab);
    }
    if (turned(page, editing && editor.stored?.name)) byId("zones-body").scrollTop = 0;
    // The control that has turned the page may have gone with it.
    if (shown && focused?.closest("[hidden]")) byId(editing ? "zones-back" : "zones-tab-zones").focus();
    setText(byId("zones-title"), editing ? (editor.stored?.name ?? "New zone") : "Zones");
    kept.checked = zones.kept;
    showBanner();
    updateForm(editing);

    // A list that is out of view is emptied, so that it never keeps a player who has been hidden since.
    const { format, modes, place, cluster } = model;
    const [hasZones, hasAlerts] = TABS.map((tab) => shown && page === tab);
    const names = cluster.instances;
    if (zonesChanged(hasZones, set, zones.all.error, search.value, place, names)) showZones(hasZones);
    if (recentChanged(hasAlerts, recent.value, recent.error, format, modes, names)) {
      showAlerts("alerts", hasAlerts ? recent : null, hasAlerts && recent.value ? recentInWords(recent.value) : "");
    }
    const list = editing && (editor.previewed || editor.stored) ? editor.list : null;
    if (listChanged(list, list?.value, list?.error, format, modes)) {
      const { preview, alerts } = editor;
      const summary = list === preview ? preview.value && previewInWords(preview.value) : list && alerts.value && recentInWords(alerts.value);
      showAlerts("caught", list, summary ?? "");
      if (list === preview) byId("zone-preview").scrollIntoView({ block: "start" });
    }
  };
}
