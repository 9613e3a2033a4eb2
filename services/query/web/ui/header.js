// The bar on top: the instance and surface on view, sharing and help.

import { formatLink } from "../logic/link.js";
import { busiestPlace } from "../logic/places.js";
import { formatDuration } from "../logic/time-format.js";
import { copyText } from "./clipboard.js";
import { byId, find } from "./dom.js";
import { Picker } from "./picker.js";

/** @import { MapModel } from "../model/map-model.js" */

export class Header {
  #model;
  #pickers;

  /** @param {MapModel} model */
  constructor(model) {
    this.#model = model;
    const idle = (/** @type {number} */ lastMs) => {
      if (lastMs === 0) return "No players yet";
      return model.live ? `Last played ${formatDuration(model.cluster.nowMs - lastMs)} ago` : "Nobody at this time";
    };
    this.#pickers = [
      new Picker("instance", {
        choices: () =>
          model.directory.map(({ instanceId: id, name, players, lastMs }) => ({
            id,
            name,
            players,
            idle: idle(lastMs),
          })),
        chosen: () => model.place?.instanceId,
        choose: (instanceId) => {
          if (instanceId === model.place?.instanceId) return;
          model.showPlace(busiestPlace(model.directory, { instanceId }) ?? { instanceId, surface: "nauvis" });
        },
      }),
      new Picker("surface", {
        choices: () =>
          (model.instance?.surfaces ?? []).map(({ surface: id, players, lastMs }) => ({
            id,
            name: id,
            players,
            idle: idle(lastMs),
          })),
        chosen: () => model.place?.surface,
        choose: (surface) => model.place && model.showPlace({ instanceId: model.place.instanceId, surface }),
      }),
    ];

    byId("share").addEventListener("click", () => {
      copyText(new URL(formatLink(model.toLink()), location.href).href, "Copied a link to this view");
    });
    const help = find("help", HTMLDialogElement);
    byId("help-button").addEventListener("click", () => help.showModal());
    help.addEventListener("click", ({ target }) => target === help && help.close());
  }

  update() {
    for (const picker of this.#pickers) picker.update();
    const { place, instance } = this.#model;
    const title = place ? `${instance?.name ?? place.instanceId} · ${place.surface} · Spoor` : "Spoor";
    if (document.title !== title) document.title = title;
  }
}
