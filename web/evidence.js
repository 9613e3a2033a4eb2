// The page that an evidence link opens. It uses the token in its fragment and keeps it nowhere, so the visitor's own
// sign-in to the map is neither read nor changed.

import { ApiClient } from "./api/client.js";
import { parseToken } from "./logic/access.js";
import { Exhibit } from "./model/exhibit.js";
import { byId, setText, show } from "./ui/dom.js";
import { bindExhibitPanel } from "./ui/exhibit-panel.js";
import { bindExhibitStage } from "./ui/exhibit-stage.js";
import { fitLongNames } from "./ui/long-names.js";

/** @import { Ending } from "./model/exhibit.js" */

const POLL_GAP_MS = 100;
const ASK_AGAIN = "Ask whoever sent it for a new one.";
/** @type {Record<Ending, [title: string, text: string]>} */
const ENDINGS = {
  expired: ["This link has expired", ASK_AGAIN],
  revoked: ["This link has been revoked", ASK_AGAIN],
  invalid: ["This link is not valid", "Check that you copied all of it."],
  other: ["This is not an evidence link", "This page takes no other kind of token."],
};

addEventListener("hashchange", () => location.reload());
const token = parseToken(new URLSearchParams(location.hash.slice(1)).get("share") ?? "");
if (token === null) announce(...ENDINGS.invalid);
else start(new ApiClient(new URL("..", document.baseURI).href, { token }));

/** @param {ApiClient} api */
function start(api) {
  const exhibit = new Exhibit(api);
  const [draw, update] = [bindExhibitStage(exhibit), bindExhibitPanel(exhibit)];
  fitLongNames();

  /** @param {number} localMs */
  function frame(localMs) {
    nextFrame = requestAnimationFrame(frame);
    exhibit.advance(localMs);
    draw();
  }

  let nextFrame = requestAnimationFrame(frame);
  // A hidden tab gets no frames, and must still drop a hidden player, or all that it shows.
  const timer = setInterval(() => {
    if (exhibit.ending !== null) {
      clearInterval(timer);
      cancelAnimationFrame(nextFrame);
      byId("exhibit").remove();
      return announce(...ENDINGS[exhibit.ending]);
    }
    exhibit.poll(performance.now());
    const { value, error } = exhibit.about;
    show(byId("exhibit"), value !== null);
    show(byId("notice"), value === null);
    if (value === null && error !== null) announce("The evidence cannot be shown now", `${error.replace(/\.?$/, ".")} Trying again…`);
    update();
    draw();
  }, POLL_GAP_MS);
}

/** @type {(title: string, text: string) => void} */
function announce(title, text) {
  setText(byId("notice-title"), title);
  setText(byId("notice-text"), text);
  show(byId("notice"), true);
}
