// A zone as the fields of a form, and back. The server judges the values, so only what cannot be sent is refused here.

/** @import { Place, Zone, ZoneBody } from "../api/types.js" */
/** @import { Area } from "./zones.js" */

/**
 * Each field as it was typed.
 * @typedef {object} ZoneForm
 * @property {string} name
 * @property {Place} place
 * @property {string[]} edges Those of an `Area`.
 * @property {string[]} on
 * @property {string} minCount
 * @property {string} except Names, with commas between them.
 * @property {string} playedUnder
 * @property {string} cooldown
 * @property {string} format The webhook's, or empty for none.
 * @property {string} url Empty keeps the stored one, which the server never tells.
 */

export const TRIGGERS = ["enter", "camera", "removal"];

/** @type {(place: Place) => ZoneForm} */
export function blankForm(place) {
  const unset = { minCount: "", except: "", playedUnder: "", cooldown: "", format: "", url: "" };
  return { name: "", place, edges: ["", "", "", ""], on: ["enter", "removal"], ...unset };
}

/** @type {(zone: Zone) => ZoneForm} */
export function formOf({ name, instanceId, surface, area, on, minCount, except, playedUnder, cooldown, webhook }) {
  return {
    ...blankForm({ instanceId, surface }),
    name,
    edges: area.map(String),
    on: TRIGGERS.filter((trigger) => on.includes(trigger)),
    minCount: String(minCount ?? ""),
    except: (except ?? []).join(", "),
    playedUnder: playedUnder ?? "",
    cooldown: cooldown ?? "",
    format: webhook?.format ?? "",
  };
}

/** @type {(form: ZoneForm) => Area | null} Null while it cannot be drawn. */
export function areaOf({ edges }) {
  const area = edges.map(numberOf);
  return area.every(Number.isFinite) && area[0] <= area[2] && area[1] <= area[3] ? area : null;
}

/**
 * What decides when a zone fires, which is all that a preview needs. Throws if a field cannot be sent.
 * @param {ZoneForm} form
 * @param {Zone | null} stored The zone that it was made from.
 * @returns {ZoneBody}
 */
export function rulesOf({ place, edges, on, minCount, except, playedUnder, cooldown }, stored) {
  const area = edges.map(numberOf);
  if (!area.every(Number.isFinite)) throw new Error("The zone needs an area. Drag it out on the map, or type its four edges.");
  if (on.length === 0) throw new Error("Choose at least one thing to alert on.");
  const counts = on.includes("removal") && minCount.trim() !== "";
  if (counts && !/^\d+$/.test(minCount.trim())) throw new Error("The number of removals must be a whole number.");
  const names = namesIn(except, stored?.except ?? []);
  return {
    ...place,
    area,
    on,
    ...(counts && { minCount: Number(minCount) }),
    ...(names.length > 0 && { except: names }),
    ...(playedUnder.trim() && { playedUnder: playedUnder.trim() }),
    ...(cooldown.trim() && { cooldown: cooldown.trim() }),
  };
}

/** @type {(form: ZoneForm, stored: Zone | null) => ZoneBody} The same with the webhook. */
export function bodyOf(form, stored) {
  const [rules, url] = [rulesOf(form, stored), form.url.trim()];
  if (form.format === "") return rules;
  if (url === "" && !stored?.webhook) throw new Error("Paste the webhook's URL, or send the alerts to the map only.");
  return { ...rules, webhook: { format: form.format, ...(url && { url }) } };
}

/**
 * @param {string} text
 * @param {string[]} known The API takes names with commas, and those that the zone had stay whole.
 */
function namesIn(text, known) {
  const whole = known.filter((name) => name.includes(",") && text.includes(name));
  const rest = whole.reduce((left, name) => left.replace(name, ""), text);
  return [...new Set([...whole, ...rest.split(",").map((name) => name.trim())])].filter(Boolean);
}

/** @param {string} text */
function numberOf(text) {
  return Number(text.trim() || NaN);
}
