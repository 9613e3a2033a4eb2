// A button that opens a searchable list, each entry of which says who is there.

import { clamp } from "../logic/clamp.js";
import { FIT, fitOf, sameName } from "../logic/names.js";
import { inSentence } from "../logic/wording.js";
import { byId, find, make, setAttribute, setText, show } from "./dom.js";

/** @typedef {{id: string, name: string, players: string[], idle: string}} Choice `idle` stands in for no players. */

const NAMES_SHOWN = 6;

/**
 * @param {string} prefix The start of its elements' ids.
 * @param {object} source
 * @param {() => Choice[]} source.choices
 * @param {() => string | undefined} source.chosen
 * @param {(id: string) => void} source.choose
 */
export function bindPicker(prefix, source) {
  /** @type {Choice[]} */
  let shown = [];
  /** @type {Map<string, number>} The order at opening. It holds while open, so that nothing moves under the pointer. */
  let ranks = new Map();
  let active = 0;

  const button = byId(`${prefix}-button`);
  const popover = byId(`${prefix}-popover`);
  const search = find(`${prefix}-search`, HTMLInputElement);
  const list = byId(`${prefix}-list`);

  popover.addEventListener("beforetoggle", (event) => event.newState === "open" && prepare());
  popover.addEventListener("toggle", revealActive);
  search.addEventListener("input", () => {
    active = 0;
    list.scrollTop = 0;
    render();
  });
  search.addEventListener("keydown", onKey);
  popover.addEventListener("focusout", ({ relatedTarget: next }) => {
    if (next instanceof Node && next !== button && !popover.contains(next)) popover.hidePopover();
  });

  function prepare() {
    const busiestFirst = source.choices().toSorted((a, b) => b.players.length - a.players.length);
    ranks = new Map(busiestFirst.map(({ id }, rank) => [id, rank]));
    active = ranks.get(source.chosen() ?? "") ?? 0;
    search.value = "";
    popover.style.setProperty("--left", `${button.getBoundingClientRect().left}px`);
    render();
  }

  function render() {
    const query = search.value.trim();
    const rankOf = (/** @type {Choice} */ { id }) => ranks.get(id) ?? ranks.size;
    shown = source
      .choices()
      .map((choice) => ({ choice, fit: query ? fitOfChoice(choice, query) : 0 }))
      .filter(({ fit }) => fit < FIT.none)
      .sort((a, b) => a.fit - b.fit || rankOf(a.choice) - rankOf(b.choice))
      .map(({ choice }) => choice);
    active = clamp(active, 0, shown.length - 1);

    while (list.children.length > shown.length) list.lastElementChild?.remove();
    shown.forEach(({ id, name, players, idle }, index) => {
      const option = list.children[index] ?? addOption(index);
      const [title, count, detail] = option.children;
      const names = query ? players.toSorted((a, b) => fitOf(a, query) - fitOf(b, query)) : players;
      setText(title, name);
      setText(count, players.length > 0 ? `${players.length} online` : "");
      const listed = names.slice(0, NAMES_SHOWN).map(inSentence).join(", ");
      setText(detail, names.length > NAMES_SHOWN ? `${listed}…` : listed || idle);
      setAttribute(option, "aria-selected", id === source.chosen());
      option.classList.toggle("active", index === active);
    });
    setAttribute(search, "aria-activedescendant", shown.length > 0 ? `${prefix}-option-${active}` : "");
    show(byId(`${prefix}-none`), shown.length === 0);
  }

  /** @param {number} index */
  function addOption(index) {
    const option = make("li", "option", make("bdi", "title"), make("span", "count"), make("span", "detail clipped"));
    option.id = `${prefix}-option-${index}`;
    option.role = "option";
    option.addEventListener("click", () => choose(index));
    list.append(option);
    return option;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key === "Enter") {
      choose(active);
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      active += event.key === "ArrowDown" ? 1 : -1;
      render();
      revealActive();
    } else {
      return;
    }
    event.preventDefault();
  }

  function revealActive() {
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} index */
  function choose(index) {
    if (index >= shown.length) return;
    source.choose(shown[index].id);
    popover.hidePopover();
  }

  return () => {
    const chosen = source.chosen();
    const choice = source.choices().find(({ id }) => id === chosen);
    setText(byId(`${prefix}-name`), choice?.name ?? chosen ?? "None");
    setText(byId(`${prefix}-count`), choice?.players.length ? String(choice.players.length) : "");
    if (popover.matches(":popover-open")) render();
  };
}

/**
 * Its own name comes before its id, and that before a player's name that fits as well.
 * @param {Choice} choice
 * @param {string} query
 */
function fitOfChoice({ id, name, players }, query) {
  // "12" is how people say "Server 12", whichever instance has that id.
  const byNumber = /^\d+$/.test(query) && name.split(/\D+/).includes(query) ? FIT.otherCase + 0.25 : FIT.none;
  const byId = sameName(id, query) ? FIT.otherCase + 0.5 : FIT.none;
  const byPlayer = players.reduce((best, player) => Math.min(best, fitOf(player, query)), FIT.none);
  return Math.min(fitOf(name, query), byNumber, byId, Math.max(byPlayer, FIT.otherCase) + 0.75);
}
