// A link may name an instance, a surface or a world that this server does not have. An empty map would pass for it.

import { named } from "../logic/names.js";
import { busiestPlace } from "../logic/places.js";
import { inSentence } from "../logic/wording.js";

/** @import { MapModel } from "./map-model.js" */
/** @import { Status } from "./status.js" */

/**
 * The place stays on view, since it may be yet to come.
 * @param {MapModel} model
 * @returns {Pick<Status, "message" | "action"> | null}
 */
export function unknownOnView(model) {
  const { place, instance, directory, unknownWorld, scene } = model;
  if (!place || model.cluster.catalog.value?.partial !== false) return null;
  const name = inSentence(instance?.name ?? place.instanceId);
  const known = scene.terrain || scene.players.length > 0 || instance?.surfaces.some(({ surface }) => surface === place.surface);
  if (known) {
    if (unknownWorld === undefined) return null;
    const message = `${name} has no world named ${inSentence(unknownWorld)}. This is another.`;
    return { message, action: { label: "OK", run: () => (model.unknownWorld = undefined) } };
  }

  const namesakes = instance ? [] : named(directory, place.instanceId, (entry) => entry.name);
  let message = `Nothing has been recorded on a surface named ${inSentence(place.surface)} on ${name}.`;
  if (!instance) message = namesakes.length > 1 ? `Several instances are named ${name}.` : `There is no instance named ${name}.`;
  const other = busiestPlace(instance ? [instance] : namesakes) ?? busiestPlace(directory);
  if (!other) return { message, action: undefined };
  const label = `Go to ${inSentence(other.instanceId === place.instanceId ? other.surface : model.nameOf(other.instanceId))}`;
  return { message, action: { label, run: () => model.showPlace(other) } };
}

/**
 * Nothing is on view then, since the server would refuse every question about it.
 * @param {MapModel} model
 * @returns {Pick<Status, "message" | "action"> | null}
 */
export function withheldByLink(model) {
  if (model.withheldInstance === undefined) return null;
  const message = `This link is to the instance ${inSentence(model.withheldInstance)}, which is not among those that you may see.`;
  const other = busiestPlace(model.directory);
  if (!other) return { message };
  return { message, action: { label: `Go to ${inSentence(model.nameOf(other.instanceId))}`, run: () => model.showPlace(other) } };
}
