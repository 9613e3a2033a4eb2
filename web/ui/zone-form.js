// The form of one zone, for an admin, and the same as plain facts for everyone else.

import { watchChanges } from "../logic/changes.js";
import { blankForm, TRIGGERS } from "../logic/zone-form.js";
import { factsOfZone } from "../logic/zone-words.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "./dom.js";
import { agrees } from "./team/tab.js";

/** @import { Place } from "../api/types.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { ZoneEditor } from "../model/zone-editor.js" */

const EDGES = ["west", "north", "east", "south"];
const TEXTS = /** @type {const} */ ([
  ["name", "zone-name"],
  ["minCount", "zone-min-count"],
  ["except", "zone-except"],
  ["playedUnder", "zone-played-under"],
  ["cooldown", "zone-cooldown"],
  ["url", "zone-url"],
]);

/**
 * @param {MapModel} model
 * @param {ZoneEditor} editor
 * @param {(place: Place) => string} placeOf
 * @returns {(isOnView: boolean) => void}
 */
export function bindZoneForm(model, editor, placeOf) {
  const inputOf = (/** @type {string} */ id) => find(id, HTMLInputElement);
  const [edges, triggers] = [EDGES.map((edge) => inputOf(`zone-${edge}`)), TRIGGERS.map((trigger) => inputOf(`zone-on-${trigger}`))];
  const format = find("zone-format", HTMLSelectElement);
  const blank = blankForm(editor.form.place);
  const canEdit = Boolean(model.can.admin);
  const [formChanged, factsChanged] = [watchChanges(), watchChanges()];

  for (const [field, id] of TEXTS) inputOf(id).addEventListener("input", () => editor.change({ [field]: inputOf(id).value }));
  for (const edge of edges) edge.addEventListener("input", () => editor.change({ edges: edges.map(({ value }) => value) }));
  for (const box of triggers) box.addEventListener("change", () => editor.change({ on: TRIGGERS.filter((_, n) => triggers[n].checked) }));
  format.addEventListener("change", () => editor.change({ format: format.value, ...(format.value === "" && { url: "" }) }));
  byId("zone-draw").addEventListener("click", () => {
    editor.arm(!editor.drawing);
    if (editor.drawing) byId("map").focus();
  });
  byId("zone-preview").addEventListener("click", () => editor.askPreview());
  byId("zone-test").addEventListener("click", () => editor.test());
  byId("zone-delete").addEventListener("click", () => editor.delete(agrees));
  byId("zone-form").addEventListener("submit", (event) => {
    event.preventDefault();
    editor.save(agrees);
  });
  show(byId("zone-form"), canEdit);
  show(byId("zone-facts"), !canEdit);

  /** @type {(field: HTMLInputElement | HTMLSelectElement, value: string) => void} A field that is being typed in keeps its caret. */
  function fill(field, value) {
    if (field.value !== value) field.value = value;
  }

  return (isOnView) => {
    const { stored, drawing, busy, outcome } = editor;
    // Out of view, the page keeps no names and no URL.
    const form = isOnView ? editor.form : blank;
    show(byId("zone-save"), isOnView && canEdit);
    setAttribute(byId("zone-save"), "aria-disabled", busy);
    setAttribute(byId("zone-draw"), "aria-pressed", drawing);
    const hint = drawing ? "Drag out the zone on the map, or type its edges." : "";
    setOutcome(byId("zone-status"), isOnView && outcome?.failed ? outcome.message : null, isOnView ? (outcome?.message ?? hint) : "");
    setText(byId("zone-place"), isOnView ? `On ${placeOf(form.place)}` : "");
    if (factsChanged(isOnView, stored)) {
      const facts = isOnView && stored && !canEdit ? factsOfZone(stored) : [];
      byId("zone-facts").replaceChildren(...facts.flatMap(([term, fact]) => [make("dt", "", term), make("dd", "", fact)]));
    }
    if (!canEdit || !formChanged(form, stored)) return;
    for (const [field, id] of TEXTS) fill(inputOf(id), form[field]);
    edges.forEach((edge, n) => fill(edge, form.edges[n]));
    triggers.forEach((box, n) => (box.checked = form.on.includes(TRIGGERS[n])));
    fill(format, form.format);
    inputOf("zone-min-count").disabled = !form.on.includes("removal");
    inputOf("zone-url").placeholder = stored?.webhook ? "Kept secret. Paste another to replace it" : "https://…";
    show(byId("zone-naming"), !stored);
    show(byId("zone-webhook"), form.format !== "");
    show(byId("zone-test"), form.format !== "");
    show(byId("zone-delete"), stored !== null);
  };
}
