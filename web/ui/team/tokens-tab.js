// Who has access: the tokens that have not expired, and a way to revoke one, or all of a person's.

import { FIT, fitOf } from "../../logic/names.js";
import { counted, inSentence } from "../../logic/wording.js";
import { make } from "../dom.js";
import { button, entry, fill, form, input, labelled } from "./tab.js";

/** @import { Tab, TabContext } from "./tab.js" */

/**
 * @typedef {object} Token
 * @property {string} tokenId
 * @property {string | null} name
 * @property {string[]} scopes
 * @property {string[] | null} instances
 * @property {number | null} expiresMs
 * @property {number | null} revokedMs
 * @property {string | null} makerName
 * @property {{instanceId: string} | null} share
 */

const LISTED = 200;

/**
 * @param {TabContext} context
 * @returns {Tab}
 */
export function tokensTab({ api, model, access }) {
  const search = input("search", "A name or an id");
  const list = make("ul", "entries");
  /** @type {Token[]} */
  let tokens = [];
  search.addEventListener("input", render);

  /** @param {Token} token */
  function titleOf({ name, share, makerName }) {
    return share ? `Evidence link${makerName ? ` by ${makerName}` : ""}` : (name ?? "No name");
  }

  /** @param {string} token A name or an id. */
  async function revoke(token) {
    const { revoked, namesakes } = await api.send("DELETE", "v1/tokens/{token}", { names: { token } });
    const left = namesakes.length > 0 ? ` Still in force under a similar name: ${counted(namesakes.length, "token")}.` : "";
    return `${counted(revoked.length, "token")} revoked.${left}`;
  }

  /** @param {Token} token */
  function buttonsOf(token) {
    const { tokenId, name, scopes } = token;
    const warnings = [
      tokenId === access.tokenId && "You are signed in with it.",
      scopes.includes("ingest") && "A game server that sends with it is refused from then on.",
      "This cannot be undone.",
    ].filter(Boolean);
    const one = `Revoke the token ${tokenId} (${inSentence(titleOf(token))})? ${warnings.join(" ")}`;
    const buttons = [button("Revoke", () => revoke(tokenId), { confirm: one })];
    if (name === null) return buttons;
    const all = `Revoke every token and evidence link of ${inSentence(name)}? That name cannot log in until spoor token readmit is run.`;
    return [...buttons, button("Revoke name", () => revoke(name), { confirm: `${all} ${warnings.join(" ")}` })];
  }

  /** @param {Token} token */
  function rowOf(token) {
    const { tokenId, scopes, instances, share, expiresMs, revokedMs } = token;
    const servers = (share ? [share.instanceId] : (instances ?? [])).map((id) => inSentence(model.nameOf(id)));
    const may = `${share ? "one circle" : scopes.join(", ")} on ${servers.join(", ") || "every server"}`;
    const expiry = expiresMs === null ? "never expires" : `expires ${model.format.date(expiresMs)}, ${model.format.clock(expiresMs)}`;
    const title = titleOf(token);
    if (revokedMs !== null) return entry({ title, badge: "revoked", tone: "bad", facts: [may, tokenId] });
    const badge = tokenId === access.tokenId ? "you" : undefined;
    return entry({ title, badge, tone: "good", facts: [`${may} · ${expiry}`, tokenId], buttons: buttonsOf(token) });
  }

  function render() {
    const typed = search.value.trim();
    const found = tokens.filter((token) => fitOf(`${titleOf(token)} ${token.tokenId}`, typed) < FIT.none);
    const rows = found.slice(0, LISTED).map(rowOf);
    if (found.length > LISTED) rows.push(make("li", "none", `Search to see the other ${counted(found.length - LISTED, "token")}.`));
    fill(list, rows, typed ? "No token matches." : "No token has been used yet.");
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {{tokens: Token[]}} */
    const answer = await api.send("GET", "v1/tokens", { signal });
    tokens = answer.tokens.toSorted((a, b) => Number(a.revokedMs !== null) - Number(b.revokedMs !== null));
    render();
  }

  const element = make("div", "", form(render, labelled("Find", search)), list);
  return { id: "tokens", label: "Tokens", needs: "admin", element, everyMs: 5000, load };
}
