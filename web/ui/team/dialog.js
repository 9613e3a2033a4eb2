// The Team dialog, for moderators and admins. It keeps the tab on view loaded, and the others empty.

import { messageOf } from "../../logic/wording.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "../dom.js";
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
    if (!dialog.open) return;
    const { message, failed } = /** @type {CustomEvent<Outcome>} */ (event).detail;
    setOutcome(byId("team-outcome"), failed ? message : null, message);
    load();
  });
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
    const problem = await current.load(signal).then(() => "", messageOf);
    if (signal.aborted) return;
    setText(byId("team-problem"), problem && `This could not be loaded: ${problem}`);
    // What was true before may not be now.
    if (problem) for (const list of current.element.querySelectorAll(".entries")) list.replaceChildren();
    if (current.everyMs !== undefined) timer = setTimeout(load, current.everyMs);
  }

  return (player) => {
    for (const tab of tabs) tab.choose?.(player);
    open(tabs[0]);
  };
}
