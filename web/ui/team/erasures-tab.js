// Ordering an erasure, which is counted and agreed to first, and the list of erasures with their progress.

import { countsInWords, progressOf, targetOf, timeOf } from "../../logic/erasure-words.js";
import { sameName } from "../../logic/names.js";
import { inSentence } from "../../logic/wording.js";
import { make, show } from "../dom.js";
import { agrees, entry, fill, form, input, labelled, windowFields, work } from "./tab.js";

/** @import { Query } from "../../api/http.js" */
/** @import { DryRun, Erasure } from "../../logic/erasure-words.js" */
/** @import { Tab, TabContext } from "./tab.js" */

const LISTED = 50;

/**
 * @param {TabContext} context
 * @returns {Tab}
 */
export function erasuresTab({ api, model }) {
  // The viewer has to choose it, so that a name which is left empty does not erase a whole server.
  const kind = make("select", "field", new Option("A player", "player"), new Option("A server", "server"));
  const name = Object.assign(input("text", "Their name in the game"), { required: true });
  const [server, surface] = [make("select", "field"), make("select", "field")];
  const [nameLabel, surfaceLabel] = [labelled("Player", name), labelled("Surface", surface)];
  const period = windowFields(model);
  const submit = make("button", "button", "Count what would go");
  const list = make("ul", "entries");
  const labels = [labelled("Erase", kind), nameLabel, labelled("Server", server), surfaceLabel, ...period.labels];
  const fields = form(() => work(submit, erase), ...labels, make("div", "buttons", submit));
  fields.addEventListener("change", offerChoices);

  function offerChoices() {
    const ofPlayer = kind.value === "player";
    show(nameLabel, ofPlayer);
    show(surfaceLabel, !ofPlayer);
    [name.disabled, server.required] = [!ofPlayer, !ofPlayer];
    const { instances } = model.cluster;
    const servers = instances.map(({ instanceId }) => new Option(serverOf(instanceId), instanceId));
    offer(server, [new Option(ofPlayer ? "Every server" : "Choose one", ""), ...servers]);
    const { surfaces = [], charted = [] } = instances.find(({ instanceId }) => instanceId === server.value) ?? {};
    const names = new Set([...surfaces.map((span) => span.surface), ...charted]);
    offer(surface, [new Option("Every surface", ""), ...[...names].map((one) => new Option(one, one))]);
  }

  /** @param {string} instanceId Two servers may have one name. */
  function serverOf(instanceId) {
    const known = model.cluster.instances.find((instance) => instance.instanceId === instanceId)?.name;
    return known ? `${inSentence(known)} (id ${inSentence(instanceId)})` : `instance ${inSentence(instanceId)}`;
  }

  /** @returns {{route: string, names: Record<string, string>, query: Query, words: string}} */
  function target() {
    const names = { player: name.value.trim(), instance: server.value, surface: surface.value };
    const where = names.instance === "" ? "every server" : serverOf(names.instance);
    if (kind.value === "player") {
      const query = { instance: names.instance || undefined };
      return { route: "v1/players/{player}", names, query, words: `${inSentence(names.player)} on ${where}` };
    }
    if (names.surface === "") return { route: "v1/instances/{instance}", names, query: {}, words: `every surface of ${where}` };
    const others = [...surface.options].map(({ value }) => value).filter((one) => one !== names.surface && sameName(one, names.surface));
    const also = others.length > 0 ? ` (also spelled ${others.map(inSentence).join(" and ")})` : "";
    const words = `surface ${inSentence(names.surface)}${also} of ${where}`;
    return { route: "v1/instances/{instance}/surfaces/{surface}", names, query: { allSpellings: "true" }, words };
  }

  async function erase() {
    if (kind.value === "player" && name.value.trim() === "") throw new Error("Type a player's name first.");
    // The count and the order share these, so what is agreed to is what goes.
    const [{ route, names, query, words }, { from, to }] = [target(), period.query()];
    const time = timeOf({ fromMs: from ? Date.parse(from) : undefined, toMs: to ? Date.parse(to) : undefined }, model.format);
    /** @type {DryRun} */
    const counts = await api.send("DELETE", route, { names, query: { ...query, from, to, dryRun: "true" } });
    const found = countsInWords(counts, kind.value === "player");
    if (found === null) throw new Error(`Nothing is recorded of ${words}, ${time}. Check the name and the times.`);
    // A count can be slow, and the viewer may have turned to something else.
    const isWanted = fields.offsetParent !== null;
    const question = `Erase ${words}, ${time}?\n\n${found}\n\nThis cannot be undone.`;
    if (!isWanted || !(await agrees(question, "Erase"))) return "Nothing was erased.";
    const { id } = await api.send("DELETE", route, { names, query: { ...query, from, to } });
    fields.reset();
    return `Erasure ${id} is ordered. Answers leave the data out within 5 s, and the list tells when the last byte is gone.`;
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    offerChoices();
    /** @type {{erasures: Erasure[], next?: string}} */
    const { erasures, next } = await api.send("GET", "v1/erasures", { query: { limit: LISTED }, signal });
    const rows = erasures.map((erasure) =>
      entry({
        title: `Erasure ${erasure.id}`,
        badge: erasure.state,
        tone: erasure.state === "done" ? "good" : "warn",
        facts: [`${targetOf(erasure, serverOf)}, ${timeOf(erasure, model.format)}`, progressOf(erasure, model.format)],
      }),
    );
    if (next) rows.push(make("li", "none", "For older ones, run spoor erase --list."));
    fill(list, rows, "No erasure has been ordered.");
  }

  return {
    id: "erasures",
    label: "Erasures",
    needs: "admin",
    element: make("div", "", fields, make("h3", "caption", "Erasures"), list),
    everyMs: 2000,
    load,
    choose: (player) => (name.value = player),
  };
}

/**
 * Changes a list of choices only if they differ, which would close it if it is open. The choice stays if it can.
 * @param {HTMLSelectElement} select
 * @param {HTMLOptionElement[]} options
 */
function offer(select, options) {
  const { value } = select;
  if (options.length === select.length && options.every((option, index) => option.isEqualNode(select.item(index)))) return;
  select.replaceChildren(...options);
  if (options.some((option) => option.value === value)) select.value = value;
}
