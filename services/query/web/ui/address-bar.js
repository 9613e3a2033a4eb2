// Keeps the URL and the view in step, both ways.

import { formatLink, parseLink } from "../logic/link.js";

/** @import { MapModel } from "../model/map-model.js" */

/** Safari throws if a page rewrites its URL over 100 times in 30 s. */
const WRITE_GAP_MS = 400;

export class AddressBar {
  #model;
  #written = "";
  #writtenMs = -Infinity;

  /** @param {MapModel} model */
  constructor(model) {
    this.#model = model;
    model.open(parseLink(location.hash));
    addEventListener("hashchange", ({ newURL }) => {
      this.#written = "";
      model.open(parseLink(new URL(newURL).hash));
    });
  }

  /** @param {number} localMs */
  update(localMs) {
    if (localMs - this.#writtenMs < WRITE_GAP_MS) return;
    if (this.flush()) this.#writtenMs = localMs;
  }

  /** Writes the view at once, and says whether it differed. */
  flush() {
    const fragment = formatLink(this.#model.toLink());
    if (fragment === this.#written || !this.#model.place) return false;
    this.#written = fragment;
    history.replaceState(null, "", fragment);
    return true;
  }
}
