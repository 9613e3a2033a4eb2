// "Who was here" as a link gives it: the circle, the period, and the remote view that is on show.

import { DEFAULT_PERIOD, periodOver } from "../logic/periods.js";

/** @import { Link } from "../logic/link.js" */
/** @import { Inquiry } from "./inquiry.js" */
/** @import { MapModel } from "./map-model.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {{placeSettled: () => boolean}} linkedView
 */
export function linkQuestion(model, inquiry, linkedView) {
  const { visits } = inquiry;
  /** @type {Pick<Link, "near" | "period" | "camera">} What is still to be shown. Without history, it waits for a sign-in. */
  let linked = {};
  /** The link has a circle, and says nothing else of where to look. */
  let aims = false;

  /** @returns {Link} */
  function toLink() {
    if (!visits.asked) return linked;
    const { area, span } = visits.asked;
    const camera = model.overlay.cameras.at(0)?.playerId ?? linked.camera;
    return { near: [area.x, area.y, area.radius], period: [span.from, span.to], camera };
  }

  /** @param {Link} link */
  function open({ near, period, camera, x, y, follow }) {
    aims = x === undefined && y === undefined && follow === undefined;
    visits.close();
    inquiry.journey.close();
    linked = near ? { near, period, camera } : {};
  }

  function poll() {
    if (!model.can.history || !linkedView.placeSettled()) return;
    const { near, period, camera } = linked;
    if (near) {
      const { pin } = model;
      inquiry.choosePeriod(period ? periodOver({ from: period[0], to: period[1] }) : DEFAULT_PERIOD);
      inquiry.askAround({ x: near[0], y: near[1] }, near[2]);
      if (aims && visits.asked) model.lookAt(visits.asked.area.place, visits.asked.area);
      model.setPin(pin);
      linked = { camera };
    } else if (camera !== undefined && ((visits.answer.value && visits.answered) || !visits.asked)) {
      visits.watch(camera);
      linked = {};
    }
  }

  return { toLink, open, poll };
}
