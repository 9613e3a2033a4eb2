// The audit log, newest first, a page at a time.

import { auditInWords, momentOf } from "../../logic/audit-words.js";
import { counted, inSentence } from "../../logic/wording.js";
import { make } from "../dom.js";
import { button, entry, fill, form, input, labelled, windowFields, work } from "./tab.js";

/** @import { Query } from "../../api/http.js" */
/** @import { AuditEntry } from "../../logic/audit-words.js" */
/** @import { Tab, TabContext } from "./tab.js" */

const PAGE = 100;

/**
 * @param {TabContext} context
 * @returns {Tab}
 */
export function auditTab({ api, model }) {
  const [who, player] = [input("text", "Anyone"), input("text", "Any")];
  const period = windowFields(model);
  const submit = make("button", "button", "Show");
  const list = make("ul", "entries");
  /** @type {Query} The filters as they were last submitted, and the page's cursor. */
  let query = {};
  /** @type {string | undefined} */
  let next;

  const labels = [labelled("Who asked", who), labelled("About player", player), ...period.labels];
  const filter = () => (query = { name: who.value.trim() || undefined, player: player.value.trim() || undefined, ...period.query() });
  const fields = form(() => work(submit, filter), ...labels, make("div", "buttons", submit));
  fields.addEventListener("reset", () => (query = {}));

  /** @param {AuditEntry} logged */
  function rowOf(logged) {
    const [{ format }, { nowMs }] = [model, model.cluster];
    const { who, what, details, outcome } = auditInWords(logged, format, (instanceId) => model.nameOf(instanceId), nowMs);
    const { timeMs, count = 1, lastMs = timeMs } = logged;
    const repeats = count > 1 ? [`${counted(count, "time")} until ${format.clock(lastMs)}`] : [];
    const facts = [[momentOf(timeMs, format, nowMs), ...repeats, details].filter(Boolean).join(" · ")];
    return entry({ title: `${inSentence(who)}: ${what}`, badge: outcome, tone: "bad", facts });
  }

  /** @param {string | undefined} cursor */
  function turnTo(cursor) {
    query = { ...query, cursor };
    fields.scrollIntoView();
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {{entries: AuditEntry[], next?: string, partial: boolean}} */
    const page = await api.send("GET", "v1/audit", { query: { ...query, limit: PAGE }, signal });
    next = page.next;
    const rows = page.entries.map(rowOf);
    if (page.partial) rows.unshift(make("li", "none", "Part of the log cannot be read, so entries may be missing."));
    const turns = [
      ...(query.cursor === undefined ? [] : [button("Newest", () => turnTo(undefined))]),
      ...(next === undefined ? [] : [button("Older", () => turnTo(next))]),
    ];
    if (turns.length > 0) rows.push(make("li", "entry buttons", ...turns));
    fill(list, rows, "No entry matches.");
  }

  return { id: "audit", label: "Audit", needs: "admin", element: make("div", "", fields, list), load };
}
