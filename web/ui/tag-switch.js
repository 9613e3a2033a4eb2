// The button that shows and hides the tags. It is there only where it makes a difference.

import { byId, setAttribute, show } from "./dom.js";

/** @import { MapModel } from "../model/map-model.js" */
/** @import { Tags } from "../model/tags.js" */

/**
 * @param {MapModel} model
 * @param {Tags} tags
 */
export function bindTagSwitch(model, tags) {
  const button = byId("tags-button");
  /** @type {MapModel["place"]} The last place that had tags, so that the buttons do not hop during a scrub. */
  let tagged = null;
  button.addEventListener("click", () => tags.show(!tags.shown));

  return () => {
    if (!tags.shown || model.scene.tagSet?.tags.length) tagged = model.place;
    show(button, tagged !== null && tagged === model.place);
    setAttribute(button, "aria-pressed", tags.shown);
  };
}
