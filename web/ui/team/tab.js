// What the tabs of the Team dialog are made of. A tab knows nothing of the dialog, which hears of its work by events.

import { messageOf } from "../../logic/wording.js";
import { byId, find, make, setAttribute, setText } from "../dom.js";

/** @import { ApiClient } from "../../api/client.js" */
/** @import { Access } from "../../api/types.js" */
/** @import { MapModel } from "../../model/map-model.js" */

/** @typedef {{api: ApiClient, model: MapModel, access: Access}} TabContext */

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} label
 * @property {"moderate" | "admin"} needs
 * @property {HTMLElement} element Each `.entries` in it is emptied when it goes out of view.
 * @property {(signal: AbortSignal) => Promise<void>} load Fetches and shows. The dialog shows what it throws.
 * @property {number} [everyMs] How often that is done again while the tab is on view.
 * @property {(player: string) => void} [choose] Fills in a player's name.
 */

/** @typedef {{message: string, failed: boolean}} Outcome */

/** A `CustomEvent<Outcome>` of this name goes to the dialog when a piece of work has ended. */
export const WORKED = "worked";

/**
 * One row of a list.
 * @param {{title: string, badge?: string, tone?: "good" | "warn" | "bad", facts: string[], buttons?: Element[]}} parts
 */
export function entry({ title, badge, tone, facts, buttons = [] }) {
  const head = make("p", "title", make("bdi", "", title), ...(badge ? [make("span", `badge ${tone ?? ""}`, badge)] : []));
  const lines = facts.filter(Boolean).map((fact) => make("p", "quiet", fact));
  return make("li", "entry", make("div", "", head, ...lines), ...(buttons.length > 0 ? [make("div", "buttons", ...buttons)] : []));
}

/**
 * Puts rows in a list. Those that are as before stay, and so keep the focus and the selection.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} rows
 * @param {string} whenEmpty
 */
export function fill(list, rows, whenEmpty) {
  const wanted = rows.length > 0 ? rows : [make("li", "none", whenEmpty)];
  wanted.forEach((row, index) => {
    const old = list.children.item(index);
    if (!old) list.append(row);
    else if (old.textContent !== row.textContent) old.replaceWith(row);
  });
  while (list.children.length > wanted.length) list.lastElementChild?.remove();
}

/**
 * Does one piece of work for a control, which waits meanwhile. The dialog then tells the outcome, and loads the tab again.
 * @param {HTMLElement} control
 * @param {() => unknown} run It may give a sentence to tell.
 */
export async function work(control, run) {
  if (control.ariaDisabled === "true") return;
  setAttribute(control, "aria-disabled", true);
  /** @type {Outcome} */
  let detail;
  try {
    const result = await run();
    detail = { message: typeof result === "string" ? result : "", failed: false };
  } catch (error) {
    detail = { message: messageOf(error), failed: true };
  }
  control.removeAttribute("aria-disabled");
  byId("team").dispatchEvent(new CustomEvent(WORKED, { detail }));
}

/**
 * @param {string} label
 * @param {() => unknown} run See `work`.
 * @param {{confirm?: string}} [options] A question to which the viewer has to agree first.
 */
export function button(label, run, { confirm } = {}) {
  const made = make("button", "button", label);
  made.type = "button";
  made.addEventListener("click", () => work(made, async () => (!confirm || (await agrees(confirm, label))) && run()));
  return made;
}

/**
 * Asks in a dialog of the page's own, since a browser may keep a framed page from `confirm`.
 * @param {string} question
 * @param {string} label That of the button which agrees.
 * @returns {Promise<boolean>}
 */
export function agrees(question, label) {
  const dialog = find("confirm", HTMLDialogElement);
  // One answer must never count for two questions.
  if (dialog.open) return Promise.resolve(false);
  setText(byId("confirm-question"), question);
  setText(byId("confirm-yes"), label);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const answer = () => {
      setText(byId("confirm-question"), "");
      resolve(dialog.returnValue === "yes");
    };
    dialog.addEventListener("close", answer, { once: true });
  });
}

/**
 * @param {string} type
 * @param {string} [placeholder]
 */
export function input(type, placeholder = "") {
  return Object.assign(make("input", "field"), { type, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: false });
}

/**
 * @param {string} caption
 * @param {HTMLElement} control
 */
export function labelled(caption, control) {
  control.ariaLabel = caption;
  return make("label", "", make("span", "caption", caption), control);
}

/**
 * A form that never leaves the page.
 * @param {() => void} onSubmit
 * @param {HTMLElement[]} children
 */
export function form(onSubmit, ...children) {
  const made = make("form", "team-form", ...children);
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return made;
}

/**
 * Two fields for a window, in the page's zone. An empty one leaves that end open.
 * @param {MapModel} model
 */
export function windowFields(model) {
  const [from, to] = [input("datetime-local"), input("datetime-local")];
  /** @type {(field: HTMLInputElement, plusMs: number) => string | undefined} */
  const timeIn = ({ value }, plusMs) => {
    if (value === "") return undefined;
    const timeMs = model.format.fromInput(value);
    if (timeMs === null) throw new Error(`${value} is not a time that Spoor can have recorded.`);
    return new Date(timeMs + plusMs).toISOString();
  };
  // The last minute is part of the window.
  return { labels: [labelled("From", from), labelled("To", to)], query: () => ({ from: timeIn(from, 0), to: timeIn(to, 59_999) }) };
}
