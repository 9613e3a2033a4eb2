// Pasting a report: the notes on how it was read, and the form in which the viewer corrects that or answers a question.

import { watchChanges } from "../logic/changes.js";
import { formatGps, tagsIn } from "../logic/gps.js";
import { samePlace } from "../logic/places.js";
import { pointsSomewhere } from "../logic/tag-words.js";
import { timeIn } from "../logic/time-words.js";
import { inSentence, messageOf, shortened } from "../logic/wording.js";
import { formatSpan } from "./answer-rows.js";
import { byId, find, make, setText, show } from "./dom.js";
import { toast } from "./toast.js";

/** @import { Gps } from "../logic/gps.js" */
/** @import { Reading } from "../logic/report.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { Finding, PastedReport } from "../model/pasted-report.js" */

/** The browser would cut the end off a longer name. */
const LONGEST_OPTION = 26;
/** The values of the server field that are no instance. An instance's value is its id after "=". */
const [UNCHOSEN, EVERY] = ["", "all"];
const NAMES_SHOWN = 3;

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {PastedReport} report
 * @param {() => void} closeList
 */
export function bindReportPanel(model, inquiry, report, closeList) {
  const dialog = find("report", HTMLDialogElement);
  const [server, tag] = [find("report-server", HTMLSelectElement), find("report-tag", HTMLSelectElement)];
  const time = find("report-time", HTMLInputElement);
  const search = find("player-search", HTMLInputElement);
  const [readAnew, changed] = [watchChanges(), watchChanges()];
  const nameOf = (/** @type {string} */ instanceId) => inSentence(model.nameOf(instanceId));
  const tagOf = (/** @type {Gps} */ gps) => formatGps({ ...gps, surface: inSentence(gps.surface) });
  const quoted = (/** @type {string[]} */ words) => [...new Set(words)].slice(0, 3).map((some) => `“${inSentence(some)}”`).join(", ");

  document.addEventListener("paste", (event) => {
    if (document.querySelector("#team[open], #zone-form input:focus")) return;
    const text = event.clipboardData?.getData("text/plain") ?? "";
    if (take(text)) event.preventDefault();
    else if (/\[gps=/i.test(text)) toast("That tag is not a place. One looks like [gps=12,-3,nauvis].");
    else if (!(event.target instanceof HTMLInputElement)) takeNaming(text, "That names no place. Paste a [gps=…] tag, or a sentence that names a map tag.");
  });
  // A phone's keyboard may put text into a field without a paste event. What is typed may go on after its tag.
  search.addEventListener("input", (event) => {
    const typed = event instanceof InputEvent && event.data?.length === 1;
    if (typed || take(search.value) || !(event instanceof InputEvent)) return;
    if (event.inputType.startsWith("insert") && !event.isComposing && pointsSomewhere(search.value)) takeNaming(search.value);
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && take(search.value), true);

  byId("report-change").addEventListener("click", () => report.reading && openForm(report.reading));
  byId("report-cancel").addEventListener("click", () => dialog.close());
  time.addEventListener("input", () => time.setCustomValidity(""));
  dialog.addEventListener("submit", (event) => {
    const words = time.value.trim();
    if (words && !timeIn(words, model.format, model.cluster.presentMs)) {
      event.preventDefault();
      time.setCustomValidity("Write a time such as last 3 hours, last night or 29.12.2026 18:00-20:00.");
      return void time.reportValidity();
    }
    const instanceId = server.value === EVERY ? null : server.value.slice(1);
    report.correct({ instanceId, tag: tag.selectedIndex, time: words || undefined });
  });

  /** @param {string} text */
  function take(text) {
    if (tagsIn(text).length === 0) return false;
    report.paste(text);
    makeRoom();
    return true;
  }

  /**
   * @param {string} text
   * @param {string} [otherwise] What to say if it names no map tag.
   */
  async function takeNaming(text, otherwise) {
    try {
      const taken = await report.pasteIfNaming(text);
      if (taken) makeRoom();
      else if (taken === false && otherwise) toast(otherwise);
    } catch (error) {
      toast(`The tags could not be searched. ${messageOf(error)}`, 8000);
    }
  }

  function makeRoom() {
    dialog.close();
    if (!model.can.history) toast("Who was here needs a token with the history scope, so the map is live.", 8000);
    search.value = "";
    search.dispatchEvent(new Event("input"));
    // The page's keys are wanted next, and on a phone the room that the keyboard takes.
    search.blur();
    closeList();
  }

  /** @param {Reading} reading */
  function questionOf({ question, serverWords, candidates, tag: { surface }, tagWords = "", span, momentMs }) {
    const where = candidates.length > 0 ? ` on ${nameOf(candidates[0])}` : "";
    if (question === "unknownServer") return `No server is known as ${quoted(serverWords)}. Which one is meant?`;
    if (question === "ambiguousServer") return `${quoted(serverWords)} could be more than one server. Which one is meant?`;
    if (question === "future") return `${model.format.full(momentMs ?? span.from)} is in the future. When was it?`;
    if (question === "unknownTag") return `There is no tag named ${quoted([tagWords])}${where}. Is another server meant?`;
    if (!question) return "";
    const place = `a surface named ${inSentence(surface)}${where}`;
    return model.can.history ? `Nothing has been recorded on ${place}.` : `Nobody is on ${place} now.`;
  }

  /** @param {Reading} reading */
  function openForm(reading) {
    const { question, candidates, tags, span } = reading;
    const likely = (/** @type {{instanceId: string}} */ { instanceId }) => Number(candidates.includes(instanceId));
    const servers = model.directory.toSorted((a, b) => likely(b) - likely(a)).map(({ instanceId, name }) => {
      const shared = model.directory.some((other) => other.name === name && other.instanceId !== instanceId);
      const label = shared ? `${nameOf(instanceId)} (id ${inSentence(instanceId)})` : nameOf(instanceId);
      return new Option(shortened(label, LONGEST_OPTION), `=${instanceId}`);
    });
    const open = question === "unknownServer" || question === "ambiguousServer";
    server.replaceChildren(...(open ? [new Option("Choose…", UNCHOSEN)] : []), new Option("All servers", EVERY), ...servers);
    if (!open && candidates.length > 0) server.value = `=${candidates[0]}`;
    tag.replaceChildren(...tags.map((gps) => new Option("instanceId" in gps ? `${tagOf(gps)} ${nameOf(String(gps.instanceId))}` : tagOf(gps))));
    tag.selectedIndex = tags.indexOf(reading.tag);
    time.value = report.corrections.time ?? "";
    time.placeholder = formatSpan(model.format, span.from, span.to);
    time.setCustomValidity("");
    setText(byId("report-question"), questionOf(reading));
    dialog.showModal();
  }

  /** @param {Reading} reading */
  function notesOf({ tags, tag: gps, places, serverWords, tagWords, assumed, span, momentMs, unread }) {
    const { instanceId, time: corrected } = report.corrections;
    const name = nameOf(places[0].instanceId);
    const notes = [];
    if (tagWords !== undefined) {
      const others = tags.length > 1 ? `, one of ${tags.length} with that name` : "";
      notes.push(`Read ${quoted([tagWords])} as the map tag at ${tagOf(gps)} on ${name}${others}.`);
    } else if (assumed.includes("server")) {
      const searched = places.length > 1 ? `all ${places.length} with this surface are searched` : `only ${name} has this surface`;
      notes.push(instanceId === null ? `Of the servers, ${searched}.` : `No server is named, and ${searched}.`);
    } else {
      notes.push(instanceId === undefined ? `Read ${quoted(serverWords)} as ${name}.` : `You chose ${name}.`);
    }
    if (tags.length > 1 && tagWords === undefined) notes.push(`Of its ${tags.length} tags, this is ${tagOf(gps)}.`);
    if (assumed.includes("surface")) notes.push("A tag without a surface is on nauvis.");
    // The viewer may have chosen another period, or an old world, whose last hour is not the report's.
    if (inquiry.period !== report.period || (inquiry.visits.asked?.span.to ?? Infinity) < span.to) return notes;
    if (unread.length > 0) notes.push(make("span", "failed", `${quoted(unread)} was not understood as a time.`));
    if (assumed.includes("period")) notes.push(`${unread.length > 0 ? "So" : "No time is named, so"} this is the last hour.`);
    else if (momentMs !== null) notes.push(`This is the hour around ${model.format.short(momentMs)}.`);
    else notes.push(`The period is as ${corrected === undefined ? "reported" : "you wrote it"}.`);
    return notes;
  }

  /** @param {Finding} finding */
  function rowOf({ place, names }) {
    const others = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
    const text = `${nameOf(place.instanceId)}: ${names.slice(0, NAMES_SHOWN).map(inSentence).join(", ")}${others}`;
    const button = make("button", "button", make("span", "clipped", text));
    button.ariaPressed = String(samePlace(place, model.place));
    button.addEventListener("click", () => report.showOn(place));
    return button;
  }

  return () => {
    const { reading, survey } = report;
    if (readAnew(reading) && reading?.question) {
      // With one tag on a surface that no server has, there is nothing to choose.
      const hopeless = reading.question === "unknownSurface" && reading.assumed.includes("server") && reading.tags.length === 1;
      if (hopeless) toast(questionOf(reading), 8000);
      else openForm(reading);
    }
    show(byId("report-reading"), reading?.question === null);
    if (!changed(reading, survey.value, survey.error, inquiry.period, inquiry.visits.asked, model.place, model.format)) return;
    if (reading?.question !== null) return;
    const notes = notesOf(reading);
    if (survey.error !== null) notes.push(make("span", "failed", `The other servers could not be searched. ${survey.error}`));
    else if (survey.value?.partial) notes.push(make("span", "failed", "The answer for some servers is partial."));
    byId("report-notes").replaceChildren(...notes.flatMap((note) => [note, " "]));
    byId("report-findings").replaceChildren(...(survey.value?.findings ?? []).map(rowOf));
  };
}

/**
 * What to say in place of "Nobody was here", while that is true of only one of the servers that a report is about.
 * @param {PastedReport} report
 */
export function nobodyOnThisServer({ reading, survey }) {
  const count = reading?.places.length ?? 0;
  if (count < 2) return null;
  if (!survey.answered) return `Looking on ${count} servers…`;
  if (survey.value?.findings.length) return "The visits were on another server.";
  return survey.value?.partial === false ? `Nobody was recorded here on any of the ${count} servers.` : "No visit was found so far.";
}
