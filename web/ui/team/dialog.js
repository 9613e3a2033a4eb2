// The Team dialog, for moderators and admins. It keeps the tab on view loaded, and the others empty.

import { ApiError } from "../../api/http.js";
import { messageOf } from "../../logic/wording.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "../dom.js";
import { toast } from "../toast.js";
import { auditTab } from "./audit-tab.js";
import { erasuresTab } from "./erasures-tab.js";
import { fleetTab } from "./fleet-tab.js";
import { playersTab } from "./players-tab.js";
import { WORKED } from "./tab.js";
import { tokensTab } from "./tokens-tab.js";

/** @import { Outcome, Tab, TabContext } from "./tab.js" */

/** @type {((context: TabContext) => Tab)[]} */
const TABS = [playersTab, fleetTab, erasuresTab, auditTab, tokensTab];

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };
const RETRY_MS = 2000;
const TOAST_MS = 8000;

/**
 * @param {TabContext} context
 * @returns {(player: string) => void} Opens the dialog with a player's name filled in.
 */
export function bindTeam(context) {
  const { api, model, access } = context;
  const dialog = find("team", HTMLDialogElement);
  // Without a secret there are no tokens.
  const tabs = TABS.map((tab) => tab(context)).filter(({ id, needs }) => model.can[needs] && (id !== "tokens" || access.signIn));
  show(byId("team-button"), tabs.length > 0);
  let [current] = tabs;
  let loading = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  for (const tab of tabs) {
    const handle = Object.assign(make("button", "", tab.label), { id: `team-tab-${tab.id}`, role: "tab" });
    Object.assign(tab.element, { id: `team-${tab.id}`, role: "tabpanel" });
    handle.setAttribute("aria-controls", tab.element.id);
    tab.element.setAttribute("aria-labelledby", handle.id);
    handle.addEventListener("click", () => open(tab));
    byId("team-tabs").append(handle);
    byId("team-body").append(tab.element);
  }
  byId("team-tabs").addEventListener("keydown", ({ key }) => {
    if (key in STEPS) open(tabs[(tabs.indexOf(current) + STEPS[key] + tabs.length) % tabs.length]);
  });
  byId("team-button").addEventListener("click", () => open(current));
  byId("team-close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => {
    if (dialog.open) return;
    empty();
    for (const form of dialog.querySelectorAll("form")) form.reset();
  });
  dialog.addEventListener(WORKED, (event) => {
    const { message, failed } = /** @type {CustomEvent<Outcome>} */ (event).detail;
    // Someone who closed the dialog without waiting still has to learn that their change failed.
    if (!dialog.open) return toast(message, TOAST_MS);
    setOutcome(byId("team-outcome"), failed ? message : null, message);
    load();
  });
  for (const one of [dialog, byId("confirm")]) one.addEventListener("click", dropSecondClick, true);
  // A list may name someone who has just been erased.
  api.revisions.onDirectives(() => dialog.open && load());

  /** @param {Tab} tab */
  function open(tab) {
    empty();
    current = tab;
    for (const other of tabs) {
      show(other.element, other === tab);
      setAttribute(byId(`team-tab-${other.id}`), "aria-selected", other === tab);
      setAttribute(byId(`team-tab-${other.id}`), "tabindex", other === tab ? 0 : -1);
    }
    if (!dialog.open) dialog.showModal();
    byId(`team-tab-${tab.id}`).focus();
    load();
  }

  function stop() {
    loading.abort();
    clearTimeout(timer);
  }

  function empty() {
    stop();
    for (const id of ["team-outcome", "team-problem"]) setText(byId(id), "");
    for (const list of dialog.querySelectorAll(".entries")) list.replaceChildren();
  }

  async function load() {
    stop();
    const { signal } = (loading = new AbortController());
    const error = await current.load(signal).then(() => null, (/** @type {unknown} */ error) => error);
    if (signal.aborted) return;
    const problem = error === null ? "" : messageOf(error);
    setText(byId("team-problem"), problem && `This could not be loaded: ${problem}`);
    // What was true before may not be now.
    if (problem) for (const list of current.element.querySelectorAll(".entries")) list.replaceChildren();
    const mayPass = error instanceof ApiError && (error.status === 0 || error.status >= 500);
    const againMs = current.everyMs ?? (mayPass ? RETRY_MS : undefined);
    if (againMs !== undefined) timer = setTimeout(load, againMs);
  }

  return (player) => {
    for (const tab of tabs) tab.choose?.(player);
    open(tabs[0]);
  };
}

/**
 * By the second click of a double click, another player's row or a question's button may have come under the pointer.
 * @param {MouseEvent} event
 */
function dropSecondClick(event) {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}
