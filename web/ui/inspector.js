// The map's ordinary tool. Hovering names a player or a trail; a tap follows the player, or pins the spot.

import { clamp } from "../logic/clamp.js";
import { formatGps } from "../logic/gps.js";
import { pick } from "../logic/picking.js";
import { copyText } from "./clipboard.js";
import { byId, setText, show } from "./dom.js";

/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "../model/map-model.js" */

/** How near counts as on it, in pixels. */
const REACH = { mouse: 9, touch: 20 };

/** @param {MapModel} model */
export function bindInspector(model) {
  const tooltip = byId("tooltip");
  const card = byId("pin");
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
    const hit = pick(model.scene, spot, (touch ? REACH.touch : REACH.mouse) / model.view.zoom);
    if (hit?.kind === "player") {
      model.setPin(null);
      model.follow(hit.playerId);
    } else {
      model.setPin(hit ?? (model.pin || !model.place ? null : spot));
    }
  }

  /** @param {Spot | null} spot */
  function hover(spot) {
    const hit = spot && pick(model.scene, spot, REACH.mouse / model.view.zoom);
    model.highlight(hit?.playerId ?? null, hit?.kind === "trail" ? hit : null);
    byId("map").classList.toggle("pointing", hit !== null);
    const shown = hit !== null && model.pin === null;
    show(tooltip, shown);
    if (!shown) return;
    name(byId("tooltip-name"), hit.playerId);
    const place = `${hit.x.toFixed(1)}, ${hit.y.toFixed(1)}`;
    const detail = hit.kind === "trail" ? model.format.full(hit.timeMs) : `${place} · Click to follow`;
    setText(byId("tooltip-detail"), detail);
    float(tooltip, hit);
  }

  /** Keeps the pin's card on its spot. */
  function update() {
    const { pin, view, format } = model;
    if (model.highlighted === null) show(tooltip, false);
    show(card, pin !== null && view.shows(pin));
    if (!pin) return;
    name(byId("pin-name"), pin.playerId);
    setText(byId("pin-time"), pin.timeMs === undefined ? "" : format.full(pin.timeMs));
    setText(byId("pin-tag"), tagOf(pin));
    show(byId("pin-replay"), pin.timeMs !== undefined);
    float(card, pin);
  }

  /**
   * @param {HTMLElement} element
   * @param {string} [playerId]
   */
  function name(element, playerId) {
    setText(element, playerId ?? "This spot");
    element.style.color = playerId === undefined ? "" : model.colours.of(playerId);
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
