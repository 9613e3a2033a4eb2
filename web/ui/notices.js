// Says what is happening: the connection's badge, the followed player, a notice over the map, and the empty server.

import { formatDuration } from "../logic/time-format.js";
import { byId, setAttribute, setText, show } from "./dom.js";

/** @import { MapModel } from "../model/map-model.js" */
/** @import { Status } from "../model/status.js" */

/** A wait shorter than this is not worth a flash of text. */
const PATIENCE_MS = 400;

/** @param {MapModel} model */
export function bindNotices(model) {
  /** @type {Status} */
  let shown = { kind: "connecting" };
  let sinceMs = 0;
  const { delayMs = 0 } = model.can;
  setText(byId("delay"), `${formatDuration(delayMs)} behind`);
  show(byId("delay"), delayMs > 0);
  byId("notice-action").addEventListener("click", () => shown.action?.run());
  // It may appear under the second click of a double click on a player.
  byId("unfollow").addEventListener("click", ({ detail }) => detail < 2 && model.follow(null));

  /**
   * @param {Status} status
   * @param {number} localMs
   */
  return (status, localMs) => {
    if (status.kind !== shown.kind) sinceMs = localMs;
    shown = status;
    const { kind, message, action } = status;
    const { following, live, cluster, clock } = model;

    const state = live ? cluster.feed.status : "playback";
    const words = {
      connecting: "Connecting",
      live: delayMs > 0 ? "Delayed" : "Live",
      stale: "Stale",
      playback: clock.playing ? "Replay" : "Paused",
    };
    setAttribute(document.body, "data-state", state);
    setText(byId("state"), words[state]);

    const brief = (kind === "loading" || kind === "connecting") && localMs - sinceMs < PATIENCE_MS;
    show(byId("notice"), message !== undefined && !brief);
    setAttribute(byId("notice"), "data-kind", kind);
    byId("map").classList.toggle("outdated", kind === "stale" || (kind === "loading" && !brief));
    setText(byId("notice-text"), message ?? "");
    show(byId("notice-action"), action !== undefined);
    setText(byId("notice-action"), action?.label ?? "");
    show(byId("welcome"), kind === "empty");

    show(byId("following"), following !== null);
    setText(byId("following-name"), following ?? "");
    if (following !== null) byId("following-name").style.color = model.colours.of(following);
  };
}
