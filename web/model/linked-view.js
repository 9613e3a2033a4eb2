// The view as a link gives it. A link may leave the place, the world or the time open, and each of these is settled
// once the server has said enough.

import { busiestPlace } from "../logic/places.js";

/** @import { Place } from "../api/types.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { MapModel } from "./map-model.js" */

/** @param {MapModel} model */
export function linkView(model) {
  /** @type {Partial<Place>} What the link said of the place, while the rest is still to be chosen. */
  let linkedPlace = {};
  /** @type {string | undefined} The link's world, until the worlds are known. */
  let linkedWorld;
  /** @type {number | null} The clock's count of seeks when a link left the time open, for a viewer without live. */
  let openSeeks = null;

  /** @returns {Link} */
  function toLink() {
    const { view, place, world, framing, live, withheldMs, clock, following, utc } = model;
    const { instanceId, surface } = place ?? linkedPlace;
    return {
      instance: instanceId,
      surface,
      world: world?.toMs ? (world.publicId ?? world.worldId) : linkedWorld,
      ...(framing ? {} : { x: view.x, y: view.y, zoom: view.zoom }),
      timeMs: live ? withheldMs : clock.timeMs,
      follow: following ?? undefined,
      utc,
    };
  }

  /** @param {Link} link */
  function open({ instance, surface, world, x, y, zoom, timeMs, follow, utc }) {
    linkedPlace = { instanceId: instance, surface };
    linkedWorld = timeMs === undefined ? world : undefined;
    model.place = instance && surface ? { instanceId: instance, surface } : null;
    model.framing = x === undefined && y === undefined && zoom === undefined;
    model.view.moveTo({ x, y, zoom });
    model.following = follow ?? null;
    model.pin = null;
    model.clock.goLive(model.cluster.nowMs);
    // The server's time may not be known yet, and the viewer's own must not limit the link's.
    if (timeMs !== undefined) model.clock.seek(timeMs, Infinity);
    model.withheldMs = model.can.history ? undefined : timeMs;
    openSeeks = !model.can.live && timeMs === undefined ? model.clock.seeks : null;
    model.useUtc(utc ?? false);
  }

  /** Without the live scope the page opens at the latest activity, unless the viewer has moved the playhead first. */
  function settleTime() {
    if (openSeeks === model.clock.seeks) model.showLatest(linkedPlace);
  }

  /** Chooses a place if there is none, and then goes to the link's world, once. */
  function settlePlace() {
    const first = model.place ? null : firstPlace();
    if (first) model.enter(first);
    if (linkedWorld === undefined || !model.place || !model.cluster.catalog.value || !model.can.history) return;
    const world = model.worlds.findLast(({ worldId, publicId }) => [worldId, publicId].includes(linkedWorld));
    linkedWorld = undefined;
    if (world?.toMs) model.showWorld(world);
  }

  /** Waits for the instances and the roster, so that the first view is the busiest place and not the first heard of. */
  function firstPlace() {
    const { cluster, replay, live, directory } = model;
    const rosterKnown = live ? cluster.feed.status !== "connecting" : replay.roster.answered;
    if (!rosterKnown || !cluster.catalog.answered) return null;
    const { instanceId } = linkedPlace;
    const unheardOf = instanceId === undefined ? null : { instanceId, surface: "nauvis" };
    return busiestPlace(directory, linkedPlace) ?? unheardOf ?? busiestPlace(directory);
  }

  return { toLink, open, settleTime, settlePlace };
}
