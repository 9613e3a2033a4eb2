// The bar on top: the instance, surface and world on view, sharing and help.

import { busiestPlace } from "../logic/places.js";
import { formatDuration } from "../logic/time-format.js";
import { endOf, firstPlayed } from "../logic/worlds.js";
import { formatSpan } from "./answer-rows.js";
import { copyText } from "./clipboard.js";
import { byId, find, show } from "./dom.js";
import { bindPicker } from "./picker.js";

/** @import { World } from "../api/types.js" */
/** @import { Attendance } from "../logic/places.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { Choice } from "./picker.js" */

/**
 * @param {MapModel} model
 * @param {() => string} fragment The link to the view as it is now.
 */
export function bindHeader(model, fragment) {
  const idle = (/** @type {number} */ lastMs) => {
    if (lastMs === 0) return "No players yet";
    if (!model.live && model.replay.roster.value?.partial) return "History is partial";
    return model.live ? `Last played ${formatDuration(model.cluster.presentMs - lastMs)} ago` : "Nobody at this time";
  };
  /** @type {(id: string, name: string, entry: Attendance) => Choice} */
  const choiceOf = (id, name, { players, lastMs }) => ({ id, name, players, idle: idle(lastMs) });
  const playedIn = (/** @type {World} */ world) => {
    if (world.toMs === null) return `The latest, since ${model.format.short(world.fromMs)}`;
    const first = firstPlayed(world);
    if (!first) return `No players, until ${model.format.short(world.toMs)}`;
    return formatSpan(model.format, first.fromMs, endOf(world));
  };
  const pickers = [
    bindPicker("instance", {
      choices: () => model.directory.map((entry) => choiceOf(entry.instanceId, entry.name, entry)),
      chosen: () => model.place?.instanceId,
      choose: (instanceId) => {
        if (instanceId === model.place?.instanceId) return;
        model.showPlace(busiestPlace(model.directory, { instanceId }) ?? { instanceId, surface: "nauvis" });
      },
    }),
    bindPicker("surface", {
      choices: () =>
        (model.instance?.surfaces ?? [])
          .filter(({ inWorld }) => inWorld)
          .map((entry) => choiceOf(entry.surface, entry.surface, entry)),
      chosen: () => model.place?.surface,
      choose: (surface) => model.place && model.showPlace({ instanceId: model.place.instanceId, surface }),
    }),
    bindPicker("world", {
      // A save that is loaded again brings its id back, so a world is told by its start.
      choices: () =>
        model.worlds.toReversed().map((world) => ({
          id: String(world.fromMs),
          name: world.worldId,
          players: [],
          idle: playedIn(world),
        })),
      chosen: () => String(model.world?.fromMs),
      choose: (id) => {
        const world = model.worlds.find(({ fromMs }) => String(fromMs) === id);
        if (!world || world.fromMs === model.world?.fromMs) return;
        model.follow(null);
        model.leaveSpot();
        model.showWorld(world);
      },
    }),
  ];

  byId("share").addEventListener("click", () => {
    copyText(new URL(fragment(), location.href).href, "Copied a link to this view");
  });
  const help = find("help", HTMLDialogElement);
  byId("help-button").addEventListener("click", () => help.showModal());
  help.addEventListener("click", ({ target }) => target === help && help.close());

  return () => {
    for (const update of pickers) update();
    const { place, instance, worlds } = model;
    show(byId("world-button"), worlds.length > 0);
    const title = place ? `${instance?.name ?? place.instanceId} · ${place.surface} · Spoor` : "Spoor";
    if (document.title !== title) document.title = title;
  };
}
