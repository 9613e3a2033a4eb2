// The map's ordinary tool. Hovering names a player, a tag or a trail; a tap follows the player, or pins the spot.

import { clamp } from "../logic/clamp.js";
import { formatGps } from "../logic/gps.js";
import { pick } from "../logic/picking.js";
import { factsOfTag, nameOfTag, pickTag } from "../logic/tags.js";
import { counted } from "../logic/wording.js";
import { copyText } from "./clipboard.js";
import { byId, setText, show } from "./dom.js";

/** @import { Tag } from "../api/types.js" */
/** @import { TagMarker } from "../logic/tags.js" */
/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "../model/map-model.js" */

/** How near counts as on it, in pixels. */
const REACH = { mouse: 9, touch: 20 };
/** A longer name may not fit the head of the card, which then has it in full below. */
const SHORT_NAME = 32;

/** @param {MapModel} model */
export function bindInspector(model) {
  const tooltip = byId("tooltip");
  const card = byId("pin");
  /** @type {Tag | null} */
  let hoveredTag = null;
  const tagOf = (/** @type {Spot} */ { x, y }) => formatGps({ x, y, surface: model.place?.surface ?? "nauvis" });
  const copyTag = (/** @type {Spot} */ spot) => copyText(tagOf(spot), `Copied ${tagOf(spot)}`);
  byId("pin-close").addEventListener("click", () => model.setPin(null));
  byId("pin-copy").addEventListener("click", () => model.pin && copyTag(model.pin));
  byId("pin-replay").addEventListener("click", () => {
    const { timeMs, playerId } = model.pin ?? {};
    if (timeMs === undefined || playerId === undefined) return;
    model.setPin(null);
    model.follow(playerId);
    model.playFrom(timeMs);
  });

  /**
   * @param {Spot} spot
   * @param {boolean} touch
   */
  function tap(spot, touch) {
    const { hit, marker } = under(spot, touch ? REACH.touch : REACH.mouse);
    if (marker) {
      const { x, y, tagId } = marker.tag;
      model.setPin({ x, y, tagId });
    } else if (hit?.kind === "player") {
      model.setPin(null);
      model.follow(hit.playerId);
    } else {
      model.setPin(hit ?? (model.pin || !model.place ? null : spot));
    }
  }

  /**
   * A player comes before a tag, and a tag before a trail. At most one of the two is given.
   * @param {Spot | null} spot
   * @param {number} reach In pixels.
   */
  function under(spot, reach) {
    const { scene, view } = model;
    const hit = spot && pick(scene, spot, reach / view.zoom);
    const marker = spot && hit?.kind !== "player" ? pickTag(scene.tags, view, spot, reach) : null;
    return { hit: marker ? null : hit, marker };
  }

  /** @param {Spot | null} spot */
  function hover(spot) {
    const { hit, marker } = under(spot, REACH.mouse);
    hoveredTag = marker?.tag ?? null;
    model.highlight(hit?.playerId ?? null, hit?.kind === "trail" ? hit : null);
    byId("map").classList.toggle("pointing", Boolean(hit ?? marker));
    show(tooltip, Boolean(hit ?? marker) && model.pin === null);
    if (marker) {
      name(byId("tooltip-name"), undefined, nameOfTag(marker.tag));
      setText(byId("tooltip-detail"), factsOf(marker));
      float(tooltip, marker.tag);
    }
    if (!hit || model.pin) return;
    name(byId("tooltip-name"), hit.playerId);
    const place = `${hit.x.toFixed(1)}, ${hit.y.toFixed(1)}`;
    const detail = hit.kind === "trail" ? model.format.full(hit.timeMs) : `${place} · Click to follow`;
    setText(byId("tooltip-detail"), detail);
    float(tooltip, hit);
  }

  /** Keeps the pin's card on its spot. */
  function update() {
    const { pin, view, format, scene } = model;
    if (hoveredTag && !scene.tags.some(({ tag }) => tag === hoveredTag)) {
      hoveredTag = null;
      setText(byId("tooltip-detail"), "");
    }
    if (model.highlighted === null && !hoveredTag) show(tooltip, false);
    show(card, pin !== null && view.shows(pin));
    // The card reads the tag from the scene, so it follows the playhead, and loses a hidden author with it.
    const marker = pin?.playerId === undefined ? scene.tags.find(({ chosen }) => chosen) : undefined;
    const tagName = marker && nameOfTag(marker.tag);
    setText(byId("pin-text"), tagName && tagName.length > SHORT_NAME ? tagName : "");
    setText(byId("pin-facts"), marker ? factsOf(marker) : "");
    if (!pin) return;
    name(byId("pin-name"), pin.playerId, tagName);
    setText(byId("pin-time"), pin.timeMs === undefined ? "" : format.full(pin.timeMs));
    setText(byId("pin-tag"), tagOf(pin));
    show(byId("pin-replay"), pin.timeMs !== undefined);
    float(card, pin);
  }

  /**
   * @param {HTMLElement} element
   * @param {string} [playerId]
   * @param {string} [spotName]
   */
  function name(element, playerId, spotName = "This spot") {
    setText(element, playerId ?? spotName);
    element.style.color = playerId === undefined ? "" : model.colours.of(playerId);
  }

  /** @param {TagMarker} marker */
  function factsOf({ tag, others }) {
    return [factsOfTag(tag) || "Map tag", others > 0 && `${counted(others, "more tag")} nearby`].filter(Boolean).join(" · ");
  }

  /**
   * Puts an element just above a spot, or below if there is no room or the followed player is there, within the visible part.
   * @param {HTMLElement} element
   * @param {Spot} spot
   */
  function float({ offsetWidth: width, offsetHeight: height, style }, spot) {
    const { view, followed } = model;
    const { visible } = view;
    const x = clamp(view.screenX(spot.x) - width / 2, visible.x + 8, visible.x + visible.width - width - 8);
    const above = view.screenY(spot.y) - height - 18;
    const below = above < visible.y + 8 || (followed && followed.y < spot.y);
    const y = clamp(below ? view.screenY(spot.y) + 18 : above, visible.y, visible.y + visible.height - height);
    style.setProperty("--at", `${Math.round(x)}px ${Math.round(y)}px`);
  }

  return { tap, hover, update, copyTag };
}
