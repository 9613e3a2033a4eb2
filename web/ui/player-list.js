// The searchable list of who is on, with the tags that a search finds. Only the rows in sight are in the DOM, so
// thousands of players cost little.

import { watchChanges } from "../logic/changes.js";
import { bestFirst, FIT, fitOf, sameName } from "../logic/names.js";
import { samePlace } from "../logic/places.js";
import { isWholeMatch, nameOfTag } from "../logic/tags.js";
import { byId, find, make, setAttribute, setText, show } from "./dom.js";

/** @import { FoundTag, Presence } from "../api/types.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { TagSearch } from "../model/tag-search.js" */

/** @typedef {{key: string} & ({heading: string, count: number} | {presence: Presence, where: string} | {tag: FoundTag, where: string})} Row */

/** As `.row` in the style sheet. */
const ROW_HEIGHT = 36;
const SPARE_ROWS = 6;
const HERE = "On this surface";
const NEARBY = "On other surfaces";
const ELSEWHERE = "On other instances";

/**
 * @param {MapModel} model
 * @param {(name: string) => Promise<void>} findPlayer
 * @param {TagSearch} tagSearch
 */
export function bindPlayerList(model, findPlayer, tagSearch) {
  const search = find("player-search", HTMLInputElement);
  const scroller = byId("player-scroller");
  const list = byId("player-list");
  const toggle = byId("players-toggle");
  /** @type {Row[]} */
  let rows = [];
  /** @type {Map<string, HTMLElement>} */
  const elements = new Map();
  const changed = watchChanges();

  search.addEventListener("input", () => {
    scroller.scrollTop = 0;
    rebuild();
  });
  search.addEventListener("keydown", (event) => {
    const name = search.value.trim();
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && name))) return;
    // Esc in an empty field goes on to the page's keys.
    if (name) event.preventDefault();
    if (event.key === "Enter") findPlayer(name);
    search.value = "";
    rebuild();
    open(false);
    byId("map").focus();
  });
  scroller.addEventListener("scroll", render);
  new ResizeObserver(render).observe(scroller);
  toggle.addEventListener("click", () => open(toggle.ariaExpanded !== "true"));
  byId("players-close").addEventListener("click", () => {
    open(false);
    toggle.focus();
  });

  /**
   * On a small screen the list is shown when it is asked for. On a large one it is always there.
   * @param {boolean} opened
   */
  function open(opened) {
    setAttribute(toggle, "aria-expanded", opened);
    byId("players").classList.toggle("open", opened);
  }

  function focusSearch() {
    open(true);
    search.select();
    search.focus();
  }

  /** @param {number} localMs */
  function update(localMs) {
    tagSearch.keep(search.value.trim(), localMs);
    if (changed(model.roster, model.modes, tagSearch.answer.value, tagSearch.answer.error)) rebuild();
  }

  function rebuild() {
    const { roster, directory, place, live } = model;
    const query = search.value.trim();
    const names = new Map(directory.map(({ instanceId, name }) => [instanceId, name]));
    const found = bestFirst(roster, query);

    /** @param {Presence} presence */
    const groupOf = ({ instanceId, surface }) => {
      if (instanceId !== place?.instanceId) return { heading: ELSEWHERE, where: names.get(instanceId) ?? instanceId };
      return surface === place.surface ? { heading: HERE, where: "" } : { heading: NEARBY, where: surface };
    };
    const grouped = found.map((presence) => ({ presence, ...groupOf(presence) }));
    // The group of the best fit comes first, so that the top row is the one that Enter follows.
    const headings = new Set([...(query ? grouped.slice(0, 1).map(({ heading }) => heading) : []), HERE, NEARBY, ELSEWHERE]);
    rows = [...headings].flatMap((heading) => {
      const members = grouped
        .filter((member) => member.heading === heading)
        .map(({ presence, where }) => ({ key: `${presence.instanceId}\n${presence.playerId}`, presence, where }));
      return members.length > 0 ? [{ key: heading, heading, count: members.length }, ...members] : [];
    });
    const tags = tagRows(query);
    const tagsLead = !sameName(found.at(0)?.playerId ?? "", query) && tags.some((row) => "tag" in row && isWholeMatch(row.tag));
    rows = tagsLead ? [...tags, ...rows] : [...rows, ...tags];

    const total = roster.length.toLocaleString("en");
    setText(byId("player-total"), live ? `${total} online` : `${total} at this time`);
    setText(byId("players-badge"), total);
    setText(byId("player-none"), roster.length > 0 ? "Nobody by that name is on." : whyEmpty());
    show(byId("player-none"), rows.length === 0);
    list.style.height = `${rows.length * ROW_HEIGHT}px`;
    render();
  }

  /**
   * @param {string} query
   * @returns {Row[]}
   */
  function tagRows(query) {
    const { value, error } = tagSearch.answer;
    // The answer may be for what was typed a moment ago.
    const tags = (value?.tags ?? []).filter((tag) => query && (value?.name === query || fitOf(nameOfTag(tag), query) < FIT.none));
    const caveat = value?.partial ? "The search of tags is partial." : value?.more ? "More tags fit than are listed." : "";
    setText(byId("tag-search-note"), error === null ? caveat : `Tags could not be searched. ${error}`);
    const members = tags.map((tag) => {
      const { instanceId, surface, tagId, x, y, label } = tag;
      let where = instanceId === model.place?.instanceId ? surface : model.nameOf(instanceId);
      if (samePlace(tag, model.place)) where = `${Math.round(x)}, ${Math.round(y)}`;
      return { key: JSON.stringify([instanceId, surface, tagId, x, y, label]), tag, where };
    });
    return members.length > 0 ? [{ key: "Tags", heading: "Tags", count: members.length }, ...members] : [];
  }

  function whyEmpty() {
    const { live, cluster, replay } = model;
    if (live) return cluster.feed.status === "live" && cluster.rosterKnown ? "Nobody is online." : "Waiting for the server…";
    if (replay.roster.error !== null) return "The list could not be loaded. Trying again…";
    if (replay.roster.value?.partial) return "History is partial, so someone may have been online.";
    return replay.roster.value === null ? "Loading…" : "Nobody was online at this time.";
  }

  function render() {
    const { scrollTop, clientHeight } = scroller;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const inSight = rows.slice(first, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    const keys = new Set(inSight.map(({ key }) => key));
    for (const [key, element] of elements) {
      if (keys.has(key)) continue;
      if (element.matches(":hover")) model.highlight(null);
      element.remove();
      elements.delete(key);
    }
    // Rows that stay are left in place, since moving an element takes its focus.
    inSight.forEach((row, index) => {
      const element = elements.get(row.key) ?? create(row);
      elements.set(row.key, element);
      if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null);
      element.style.top = `${(first + index) * ROW_HEIGHT}px`;
      if ("heading" in row) return setText(element.children[1], row.count.toLocaleString("en"));
      const [button] = element.children;
      if ("presence" in row) setAttribute(button, "aria-pressed", row.presence.playerId === model.following);
      if ("presence" in row) setText(button.children[2], model.markOf(row.presence.playerId));
      setText(button.children[button.children.length - 1], row.where);
    });
  }

  /** @param {Row} row */
  function create(row) {
    if ("heading" in row) {
      const heading = make("li", "row heading", make("span", "", row.heading), make("span", ""));
      heading.role = "presentation";
      return heading;
    }
    if ("tag" in row) return createForTag(row.tag);
    const { playerId } = row.presence;
    const swatch = make("span", "swatch");
    swatch.style.background = model.colours.of(playerId);
    const button = make("button", "player", swatch, make("bdi", "name", playerId), make("span", "badge warn"), make("bdi", "where"));
    button.title = `Follow ${playerId}`;
    // The second click of a double click would undo the first, or land on a row that has moved there.
    button.addEventListener("click", ({ detail }) => detail < 2 && follow(model.following === playerId ? null : playerId));
    button.addEventListener("pointerenter", () => model.highlight(playerId));
    button.addEventListener("pointerleave", () => model.highlight(null));
    return make("li", "row", button);
  }

  /** @param {FoundTag} tag */
  function createForTag(tag) {
    const button = make("button", "player", make("span", "swatch tag"), make("bdi", "name", nameOfTag(tag)), make("bdi", "where"));
    button.title = `Go to this tag, on ${tag.surface} of ${model.nameOf(tag.instanceId)}`;
    button.addEventListener("click", ({ detail }) => {
      if (detail < 2) tagSearch.goTo(tag);
      open(false);
    });
    return make("li", "row", button);
  }

  /** @param {string | null} playerId */
  function follow(playerId) {
    model.follow(playerId);
    open(false);
  }

  return { close: () => open(false), focusSearch, update };
}
