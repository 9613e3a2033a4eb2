// Buttons at the edge of the map's visible part, which point to players beyond it. A tap follows the nearest.

import { COMPASS, edgeHints } from "../logic/edge-hints.js";
import { inSentence } from "../logic/wording.js";
import { byId, make, setAttribute, setText, show } from "./dom.js";

/** @import { MapModel } from "../model/map-model.js" */

/** With more hints than this, they give only counts. */
const MOST_NAMED = 3;

/** @param {MapModel} model */
export function bindEdgeHints(model) {
  const buttons = COMPASS.map((side) => {
    const [arrow, name, others] = [make("span", "arrow"), make("bdi", ""), make("span", "others")];
    const button = make("button", "edge-hint", arrow, name, others);
    button.dataset.side = side;
    button.hidden = true;
    button.addEventListener("click", () => model.follow(button.value));
    byId("visible-part").append(button);
    return { button, arrow, name, others };
  });

  return () => {
    const { scene, view, colours } = model;
    // While a railway is planned, all of the map is for the line and its taps.
    const hints = edgeHints(scene.rail ? [] : scene.players, view);
    const named = hints.filter(Boolean).length <= MOST_NAMED;
    hints.forEach((hint, side) => {
      const { button, arrow, name, others } = buttons[side];
      show(button, hint !== null);
      if (!hint) return;
      const { nearest, count, angle } = hint;
      const more = count > 1 ? ` with ${count - 1} more` : "";
      setAttribute(button, "value", nearest.playerId);
      setAttribute(button, "aria-label", `Follow ${inSentence(nearest.playerId)}, out of view to the ${COMPASS[side]}${more}`);
      setAttribute(button, "title", button.ariaLabel ?? "");
      button.style.color = colours.of(nearest.playerId);
      arrow.style.rotate = `${angle.toFixed(1)}rad`;
      setText(name, named ? nearest.playerId : "");
      setText(others, count === 1 ? "" : named ? `+${count - 1}` : String(count));
    });
  };
}
