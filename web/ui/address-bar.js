// Keeps the URL and the view in step, both ways.

import { formatLink, parseLink } from "../logic/link.js";

/** @import { Link } from "../logic/link.js" */
/** @import { MapModel } from "../model/map-model.js" */

/** Safari throws if a page rewrites its URL over 100 times in 30 s. */
const WRITE_GAP_MS = 400;

/**
 * @param {MapModel} model
 * @param {{toLink: () => Link, open: (link: Link) => void}[]} parts Each keeps some of a link's fields.
 */
export function bindAddressBar(model, parts) {
  let written = "";
  let writtenMs = -Infinity;
  open(location.hash);
  addEventListener("hashchange", ({ newURL }) => open(new URL(newURL).hash));

  /** @param {string} fragment */
  function open(fragment) {
    written = "";
    for (const part of parts) part.open(parseLink(fragment));
  }

  /** The view as it is now, which the URL may not have caught up with. */
  const fragment = () => formatLink(Object.assign({}, ...parts.map((part) => part.toLink())));

  /** Writes the view at once, and says whether it differed. */
  function flush() {
    const current = fragment();
    if (current === written || !model.place) return false;
    written = current;
    history.replaceState(null, "", current);
    return true;
  }

  /** @param {number} localMs */
  function update(localMs) {
    if (localMs - writtenMs >= WRITE_GAP_MS && flush()) writtenMs = localMs;
  }

  return { fragment, flush, update };
}
