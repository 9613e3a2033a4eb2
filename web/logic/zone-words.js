// Zones and alerts in words.

import { formatDuration } from "./time-format.js";
import { counted, inSentence, shortened } from "./wording.js";

/** @import { Alert, Zone } from "../api/types.js" */

const BRIEF_LETTERS = 24;
/** @type {Record<string, string>} */
const TRIGGERS = { enter: "entry", camera: "remote view", removal: "removals" };
/** @type {Record<string, string>} */
const WEBHOOKS = { discord: "Discord", json: "A JSON webhook" };

/**
 * What follows the player's name: "entered reactor", "removed 12 things in reactor".
 * @param {{trigger: string, count?: number, zone?: string}} alert
 */
export function alertInWords({ trigger, count, zone }) {
  const where = zone === undefined ? "the zone" : brief(zone);
  if (trigger === "removal") return `removed ${count === undefined ? "things" : counted(count, "thing")} in ${where}`;
  return `${trigger === "enter" ? "entered" : trigger === "camera" ? "looked into" : "set off"} ${where}`;
}

/**
 * A whole sentence, short enough for a banner on a phone.
 * @param {{playerId?: string, trigger: string, count?: number, zone?: string}} alert
 */
export function alertInBrief(alert) {
  return `${brief(alert.playerId ?? "A player")} ${alertInWords(alert)}`;
}

/** @param {string} name */
function brief(name) {
  return shortened(inSentence(name), BRIEF_LETTERS);
}

/** @param {Alert} alert */
export function latenessOf({ lateMs }) {
  return lateMs ? `reported ${formatDuration(lateMs)} late` : "";
}

/** @param {Zone} zone */
export function triggersInWords({ on, minCount = 1 }) {
  return on.map((trigger) => (trigger === "removal" && minCount > 1 ? counted(minCount, "removal") : (TRIGGERS[trigger] ?? trigger))).join(", ");
}

/** @type {(zone: Zone) => [term: string, fact: string][]} All that a viewer who cannot edit it is told. */
export function factsOfZone(zone) {
  const { area, except = [], playedUnder, cooldown, webhook } = zone;
  /** @type {[string, string | undefined][]} */
  const facts = [
    ["Area", `${area[0]}, ${area[1]} to ${area[2]}, ${area[3]}`],
    ["Alerts on", triggersInWords(zone)],
    ["Except", except.map(inSentence).join(", ")],
    ["Played under", playedUnder],
    ["Cooldown", cooldown],
    ["Sent to", webhook ? (WEBHOOKS[webhook.format] ?? webhook.format) : "The map only"],
  ];
  return facts.flatMap(([term, fact]) => (fact ? [[term, fact]] : []));
}

/** @param {{alerts: Alert[], more: boolean, partial: boolean}} list */
export function recentInWords({ alerts, more, partial }) {
  if (alerts.length === 0) return `No alert ${partial ? "was found " : ""}in the last 7 days.`;
  return more ? `The latest ${counted(alerts.length, "alert")}` : `${counted(alerts.length, "alert")} in the last 7 days`;
}

/** @param {{alerts: Alert[], count: number, partial: boolean}} preview */
export function previewInWords({ alerts, count, partial }) {
  if (count === 0) return partial ? "It would have caught nothing in what could be read." : "It would have caught nothing last week.";
  const total = `It would have raised ${partial ? "at least " : ""}${counted(count, "alert")} last week`;
  if (count > alerts.length) return `${total}. Here are the latest ${alerts.length.toLocaleString("en")}.`;
  return `${total}, by ${counted(new Set(alerts.map(({ playerId }) => playerId)).size, "player")}.`;
}
