// Downloads of the selection. They are fetched and not linked to, since a link cannot carry the token.

import { Held } from "../api/held.js";
import { fetchCsv } from "../api/pages.js";
import { filterOf } from "../logic/places.js";
import { inSentence } from "../logic/wording.js";
import { caveatsOf } from "./answer-rows.js";
import { byId, setOutcome, setText, show } from "./dom.js";
import { saveFile } from "./save-file.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Place } from "../api/types.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

/** @typedef {(place: Place, signal: AbortSignal) => Promise<{partial: boolean, more?: boolean}>} Download */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {ApiClient} api
 */
export function bindDownloads(model, inquiry, api) {
  /** @type {Held<string>} */
  const saving = new Held(api.revisions, () => model.changed());
  /** @type {(id: string, download: Download) => void} */
  const bind = (id, download) =>
    byId(id).addEventListener("click", () => {
      const { place } = model;
      if (!place) return;
      const reads = { history: filterOf(place) };
      saving.once(reads, async (signal) => ["Saved.", ...caveatsOf(await download(place, signal))].join(" "));
    });

  /** @param {Place} place A file gets passed on, so its name has the world's public id, which holds no seed. */
  function partsOfName({ instanceId, surface }) {
    const { world } = model;
    return [instanceId, surface, ...(world ? [world.publicId ?? world.worldId] : [])];
  }

  bind("download-paths", async (place, signal) => {
    const query = { ...filterOf(place, model.world), player: model.following ?? undefined, ...inquiry.span };
    const name = [...partsOfName(place), "paths"];
    const file = await fetchCsv(api, "paths", query, signal);
    if (file.more) throw new Error("That is too much for the page. Choose a shorter period, or use spoor export.");
    if (file.rows === 0) throw new Error("Nothing was recorded here in this period.");
    saveFile(file.blob, name, "csv");
    return file;
  });
  bind("download-positions", async (place, signal) => {
    const name = partsOfName(place);
    const file = await api.positions({ ...place, world: model.world?.worldId }, signal);
    saveFile(file.blob, name, "positions");
    return file;
  });
  for (const [table, route] of /** @type {const} */ ([["visits", "near"], ["suspects", "incident"]])) {
    bind(`download-${table}`, async (place, signal) => {
      const { query } = inquiry.visits;
      if (!query) throw new Error("Ask who was here first.");
      const file = await fetchCsv(api, route, query, signal);
      saveFile(file.blob, [place.instanceId, place.surface, table], "csv");
      return file;
    });
  }
  byId("download").addEventListener("beforetoggle", () => saving.busy || saving.drop());

  return () => {
    const { place, following, world } = model;
    const names = place ? [model.nameOf(place.instanceId), place.surface] : [];
    if (world) names.push(`world ${world.worldId}`);
    setText(byId("download-extent"), world ? "The surface, in this world" : "The surface, for all time");
    setText(byId("download-place"), names.map(inSentence).join(" · "));
    setText(byId("download-whose"), following === null ? "Everyone's paths" : `Paths of ${inSentence(following)}`);
    show(byId("download-suspects"), inquiry.visits.incident.value !== null);
    show(byId("download-visits"), inquiry.visits.answer.value !== null);
    setOutcome(byId("download-status"), saving.error, saving.busy ? "Fetching…" : (saving.value ?? ""));
  };
}
