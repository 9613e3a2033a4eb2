// What the page says about itself: one status at a time, the most pressing first.

import { coverageOf, isDamaged, whyPartial } from "../logic/lacks.js";
import { formatDuration } from "../logic/time-format.js";
import { inSentence } from "../logic/wording.js";
import { endOf, worldAt } from "../logic/worlds.js";
import { unknownOnView, withheldByLink } from "./unknown-on-view.js";

/** @import { Coverage, World } from "../api/types.js" */
/** @import { MapModel } from "./map-model.js" */
/** @import { Tags } from "./tags.js" */
/** @import { Terrain } from "./terrain.js" */

/**
 * @typedef {object} Status
 * @property {"connecting" | "live" | "stale" | "loading" | "ready" | "partial" | "failed" | "empty"} kind
 * @property {string} [message] Absent when the map speaks for itself.
 * @property {{label: string, run: () => void}} [action]
 */

/** "Replay the last visit" starts this long before its end. */
const LAST_VISIT_MS = 60_000;

/**
 * @param {MapModel} model
 * @param {Terrain} terrain
 * @param {Tags} tags
 * @param {number} localMs
 * @returns {Status}
 */
export function statusOf(model, terrain, tags, localMs) {
  if (model.live && model.cluster.feed.status === "stale") return staleStatus(model, localMs);
  const status = playersStatus(model);
  if (status.kind !== "live" && status.kind !== "ready") return status;
  // Playback needs no live feed, so its loss is told only when other requests fail too.
  if (model.cluster.lost && (terrain.error ?? tags.error ?? model.cluster.catalog.error) !== null) {
    return { kind: "failed", message: "Connection lost. Reconnecting…" };
  }
  if (terrain.error === null && tags.error !== null) return failed("The tags", tags.error);
  if (terrain.error === null && tags.coverage?.partial) return partial(tags.coverage);
  if (terrain.error === null && tags.coverage?.truncated) return { ...status, message: status.message ?? "This surface has more tags than Spoor lists." };
  if (terrain.error === null) return status;
  return { ...failed("The terrain", terrain.error), action: { label: "Retry now", run: () => terrain.retryNow() } };
}

/**
 * @param {MapModel} model
 * @param {number} localMs
 * @returns {Status}
 */
function staleStatus({ cluster, format }, localMs) {
  const { feed, nowMs } = cluster;
  const kind = "stale";
  const action = { label: "Retry now", run: () => feed.retryNow() };
  if (feed.heardMs === null) return { kind, message: "The live feed cannot be reached. Trying again…", action };
  const sinceMs = feed.staleSinceMs ?? nowMs - (localMs - feed.heardMs);
  const age = formatDuration(nowMs - sinceMs);
  if (cluster.lost) {
    return { kind, message: `Connection lost. These positions are stale, from ${age} ago. Reconnecting…`, action };
  }
  const since = `${format.clock(sinceMs)}, ${age} ago`;
  return { kind, message: `These positions are old: Spoor has not kept up with the game since ${since}. Waiting for it…` };
}

/**
 * @param {MapModel} model
 * @returns {Status}
 */
function playersStatus(model) {
  const { catalog } = model.cluster;
  if (model.live && !model.cluster.knows(model.place)) return { kind: "connecting", message: "Connecting…" };
  const withheld = withheldByLink(model);
  if (withheld) return { kind: model.live ? "live" : "ready", ...withheld };
  if (!model.can.history) return liveOnlyStatus(model);
  if (catalog.value === null && catalog.error !== null) return failed("The list of instances", catalog.error);
  if (catalog.value === null && !model.place) return { kind: "loading", message: "Loading the cluster…" };
  if (model.empty) return catalog.value?.partial ? partial(catalog.value) : { kind: "empty" };
  const status = model.live ? liveStatus(model) : playbackStatus(model);
  return { ...status, ...unknownOnView(model) };
}

/**
 * Without history, an empty server cannot be told from a quiet one.
 * @param {MapModel} model
 * @returns {Status}
 */
function liveOnlyStatus(model) {
  const kind = "live";
  if (model.withheldMs !== undefined) {
    const time = model.format.full(model.withheldMs);
    const message = `This link is to ${time}. The past needs a token with the history scope, so the map is live.`;
    return { kind, message, action: { label: "Stay live", run: () => (model.withheldMs = undefined) } };
  }
  if (model.following !== null || model.scene.players.length > 0) return liveStatus(model);
  return { kind, message: model.roster.length > 0 ? "Nobody is here now." : "Nobody is online." };
}

/**
 * @param {MapModel} model
 * @returns {Status}
 */
function liveStatus(model) {
  const kind = "live";
  if (model.following !== null && !model.followed) {
    // They have only just come, and their position follows.
    if (model.cluster.store.find(model.following)) return { kind };
    return { kind, message: `${inSentence(model.following)} is offline. The camera moves on when they are back.` };
  }
  if (model.scene.players.length > 0 || model.cluster.catalog.value === null) return { kind };
  if (model.cluster.catalog.value.partial) return partial(model.cluster.catalog.value);
  const surface = model.instance?.surfaces.find((entry) => entry.inWorld && entry.surface === model.place?.surface);
  if (!surface?.lastMs) return { kind, message: "Nobody is here now." };
  const action = { label: "Replay the last visit", run: () => model.playFrom(surface.lastMs, LAST_VISIT_MS) };
  return { kind, message: "Nobody is here now.", action };
}

/**
 * @param {MapModel} model
 * @returns {Status}
 */
function playbackStatus(model) {
  const progress = model.replay.progress(model.focus);
  if (progress.error !== null) return failed("History", progress.error);
  if (!progress.loaded) return { kind: "loading", message: "Loading history…" };
  if (progress.truncated) {
    return { kind: "partial", message: "There is too much here to show it all. Shorter trails may help." };
  }
  const { roster } = model.replay;
  if (progress.partial || roster.value?.partial) return partial(coverageOf([progress, roster.value]));
  if (progress.actionsError !== null) return failed("What players did", progress.actionsError);
  if (roster.error !== null) return failed("The list of who was elsewhere", roster.error);
  if (model.world && model.atWorldEnd) return worldEndStatus(model, model.world);
  if (!model.idle) return { kind: "ready" };
  return {
    kind: "ready",
    message:
      model.following === null
        ? "Nobody was here at this time."
        : `${inSentence(model.following)} was offline at this time.`,
    action: { label: "Skip ahead", run: () => model.skipToActivity() },
  };
}

/**
 * @param {MapModel} model
 * @param {World} world
 * @returns {Status}
 */
function worldEndStatus(model, world) {
  const [name, next] = [world, worldAt(model.worlds, world.toMs ?? 0)].map((it) => inSentence(it?.worldId ?? ""));
  const message = world.surfaces?.length
    ? `This is the end of world ${name}, last played ${model.format.short(endOf(world))}. Then came ${next}.`
    : `Nobody was recorded in world ${name}. Then came ${next}.`;
  return { kind: "ready", message, action: { label: "Next world", run: () => model.playNextWorld() } };
}

/**
 * @param {string} what
 * @param {string} reason
 * @returns {Status}
 */
function failed(what, reason) {
  return { kind: "failed", message: `${what} could not be loaded. ${reason.replace(/\.?$/, ".")} Trying again…` };
}

/**
 * @param {Coverage} answer
 * @returns {Status}
 */
function partial(answer) {
  const message = `History is partial: ${whyPartial(answer)}`;
  return { kind: "partial", message: isDamaged(answer) ? message : `${message} Trying again…` };
}
