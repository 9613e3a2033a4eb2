// "Who was here" as a link gives it: the circle, the period, and the remote view that is on show.
// "When did it change" has only its circle there.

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
  /** @type {Pick<Link, "near" | "period" | "camera" | "changes">} What is still to be shown. Without history, it waits for a sign-in. */
  let linked = {};
  /** The link has a circle, and says nothing else of where to look. */
  let aims = false;
  /** The circle is on an instance that the viewer may not see, and must not be asked about on another. */
  let withheld = false;

  /** @returns {Link} */
  function toLink() {
    const changed = inquiry.changes.asked?.area;
    if (changed) return { changes: [changed.x, changed.y, changed.radius] };
    if (!visits.asked) return linked;
    const { area, span } = visits.asked;
    const camera = model.overlay.cameras.at(0)?.playerId ?? linked.camera;
    return { near: [area.x, area.y, area.radius], period: [span.from, span.to], camera };
  }

  /** @param {Link} link */
  function open({ near, period, camera, changes, x, y, follow }) {
    aims = x === undefined && y === undefined && follow === undefined;
    withheld = false;
    inquiry.close();
    linked = near ? { near, period, camera } : { changes };
  }

  function poll() {
    if (withheld && model.place) linked = {};
    withheld = model.withheldInstance !== undefined;
    if (!model.can.history || !linkedView.placeSettled()) return;
    const { near, period, camera, changes } = linked;
    const circle = near ?? changes;
    if (circle) {
      const [{ pin }, [x, y, radius]] = [model, circle];
      if (near) {
        inquiry.choosePeriod(period ? periodOver({ from: period[0], to: period[1] }) : DEFAULT_PERIOD);
        inquiry.askAround({ x, y }, radius);
      } else {
        inquiry.askChanges({ x, y }, radius);
      }
      if (aims && inquiry.area) model.lookAt(inquiry.area.place, inquiry.area);
      model.setPin(pin);
      linked = { camera };
    } else if (camera !== undefined && ((visits.answer.value && visits.answered) || !visits.asked)) {
      visits.watch(camera);
      linked = {};
    }
  }

  return { toLink, open, poll };
}
