// The view as a link gives it. A link may leave the place, the world or the time open, and each of these is settled
// once the server has said enough.

import { reaches } from "../logic/access.js";
import { gameName } from "../logic/gps.js";
import { named } from "../logic/names.js";
import { busiestPlace, samePlace } from "../logic/places.js";

/** @import { Place } from "../api/types.js" */
/** @import { Link } from "../logic/link.js" */
/** @import { MapModel } from "./map-model.js" */

/** @param {MapModel} model */
export function linkView(model) {
  /** @type {Partial<Place>} What the link said of the place, while the rest is still to be chosen. */
  let linkedPlace = {};
  /** @type {string | undefined} The link's world, until the worlds are known. */
  let linkedWorld;
  /** A link's time decides the world by itself. */
  let timed = false;
  /** @type {number | null} The clock's count of seeks when a link left the time open, for a viewer without live. */
  let openSeeks = null;
  /** @type {Pick<Link, "size" | "pin"> | null} The rest of the link, until its names have been looked up. */
  let unsettled = null;
  let wasEmpty = false;
  let wasWithheld = false;

  /** @returns {Link} */
  function toLink() {
    const { view, place, world, framing, live, withheldMs, clock, following, pin, utc } = model;
    const { instanceId, surface } = place ?? linkedPlace;
    return {
      instance: instanceId,
      surface,
      world: world?.toMs ? (world.publicId ?? world.worldId) : linkedWorld,
      ...(framing ? {} : { x: view.x, y: view.y, zoom: view.zoom, size: unsettled?.size ?? [view.width, view.height] }),
      pin: pin ? [pin.x, pin.y] : unsettled?.pin,
      timeMs: live ? withheldMs : clock.timeMs,
      follow: following ?? undefined,
      utc,
    };
  }

  /** @param {Link} link */
  function open({ instance, surface, world, x, y, zoom, size, pin, timeMs, follow, utc }) {
    linkedPlace = { instanceId: instance, surface };
    linkedWorld = world;
    timed = timeMs !== undefined;
    unsettled = { size: zoom === undefined ? undefined : size, pin };
    model.unknownWorld = model.withheldInstance = undefined;
    wasWithheld = false;
    model.place = instance && surface && reaches(model.can, instance) ? { instanceId: instance, surface } : null;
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
    // The viewer has gone elsewhere, where the rest of the link means nothing.
    if (wasWithheld && model.place) [unsettled, linkedWorld, linkedPlace] = [null, undefined, {}];
    if (unsettled) respell();
    const first = model.place ? null : firstPlace();
    if (first) model.enter(first);
    if (first && !model.place) model.withheldInstance = first.instanceId;
    wasWithheld = model.withheldInstance !== undefined;
    if (unsettled?.size && model.view.width > 1) showArea(unsettled.size);
    if (unsettled && !unsettled.size && model.place && rosterKnown() && model.cluster.catalog.answered) {
      if (unsettled.pin) model.setPin({ x: unsettled.pin[0], y: unsettled.pin[1] });
      unsettled = null;
    }
    if (wasEmpty && !model.empty && canGreet()) {
      wasEmpty = false;
      greetFirst();
    }
    wasEmpty ||= model.empty;
    if (linkedWorld === undefined || !model.place || !model.cluster.catalog.value || !model.can.history) return;
    const world = model.worlds.findLast(({ worldId, publicId }) => [worldId, publicId].includes(linkedWorld));
    const all = model.cluster.instances.find(({ instanceId }) => instanceId === model.place?.instanceId)?.worlds ?? [];
    if (!all.some(({ worldId, publicId }) => [worldId, publicId].includes(linkedWorld))) model.unknownWorld = linkedWorld;
    linkedWorld = undefined;
    if (world?.toMs && !timed) model.showWorld(world);
  }

  /** A link may call an instance by its display name, and spell any name in another case. */
  function respell() {
    const { directory, roster, following, place } = model;
    const only = (/** @type {string[]} */ names) => (names.length === 1 ? names[0] : undefined);
    if (following !== null) model.following = named(roster, following, ({ playerId }) => playerId)[0]?.playerId ?? following;
    const { instanceId: id = "", surface: name = "" } = linkedPlace;
    const byId = named(directory, id, ({ instanceId }) => instanceId);
    const entries = byId.length > 0 ? byId : named(directory, id, (entry) => entry.name);
    const surfaces = [...new Set((id ? entries : directory).flatMap((entry) => entry.surfaces.map(({ surface }) => surface)))];
    const instanceId = only(entries.map((entry) => entry.instanceId)) ?? linkedPlace.instanceId;
    const surface = only(named(surfaces, name, String)) ?? only(named(surfaces, name, gameName)) ?? linkedPlace.surface;
    const stayed = samePlace(place, { instanceId: id, surface: name });
    linkedPlace = { instanceId, surface };
    if (stayed && instanceId && surface) model.enter({ instanceId, surface });
  }

  /** @param {number[]} size Of the sender's map. On another screen, all that it showed is brought into view. */
  function showArea([width, height]) {
    const { view } = model;
    view.match({ x: view.x, y: view.y, zoom: view.zoom, width, height });
    unsettled = { pin: unsettled?.pin };
    model.redraw();
  }

  /** The roster may tell of the first player a moment before their position comes. */
  function canGreet() {
    return !model.hidden && (!model.live || (rosterKnown() && !model.cluster.store.lacks(model.place)));
  }

  /** The view on an empty server may be left from another one, such as the demo, and must not hide its first player. */
  function greetFirst() {
    const { cluster, place, view, directory } = model;
    const online = cluster.store.roster();
    const inView = model.live && place && cluster.store.castAt(place, performance.now()).players.some((at) => view.shows(at));
    const known = model.instance?.surfaces.some(({ surface }) => surface === place?.surface) || model.scene.terrain;
    const first = online.at(0) ?? busiestPlace(directory);
    if (!first || inView || (known && online.length === 0)) return;
    if (online.length > 0) model.goLive();
    model.showPlace(first);
    model.frameEveryone();
  }

  function rosterKnown() {
    return model.live ? model.cluster.rosterKnown : model.replay.roster.answered;
  }

  /** Waits for the instances and the roster, so that the first view is the busiest place and not the first heard of. */
  function firstPlace() {
    const { cluster, directory } = model;
    if (!rosterKnown() || !cluster.catalog.answered) return null;
    // What the link names stays, even if it is unheard of, so that the page can say so.
    const { instanceId = busiestPlace(directory)?.instanceId, surface = "nauvis" } = linkedPlace;
    return busiestPlace(directory, linkedPlace) ?? (instanceId === undefined ? null : { instanceId, surface });
  }

  return { toLink, open, settleTime, settlePlace, placeSettled: () => unsettled === null };
}
