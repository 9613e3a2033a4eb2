// The demo's invitation: a player's report of its incident, and a button that does what pasting it would.

import { byId, setText, show } from "./dom.js";

/** @import { MapModel } from "../model/map-model.js" */
/** @import { PastedReport } from "../model/pasted-report.js" */

/**
 * @param {MapModel} model
 * @param {PastedReport} report
 * @param {string | undefined} text Only a demo has one.
 */
export function bindInvitation(model, report, text) {
  let open = text !== undefined && Boolean(model.can.actions);
  const close = () => {
    open = false;
    model.changed();
  };
  setText(byId("invitation-report"), text ?? "");
  byId("invitation-close").addEventListener("click", close);
  byId("invitation-accept").addEventListener("click", () => {
    report.paste(text ?? "");
    close();
  });

  // It keeps out of the way of a viewer who is busy with something else.
  return () => show(byId("invitation"), open && !model.empty && !model.overlay.area && !model.overlay.rail && model.following === null);
}
