// The header's way to sign in, or to see who is signed in and sign out. An open server shows neither.

import { inSentence } from "../logic/wording.js";
import { byId, setText, show } from "./dom.js";

/** @import { Access } from "../api/types.js" */
/** @import { MapModel } from "../model/map-model.js" */

/**
 * @param {MapModel} model
 * @param {Access} access
 * @param {{signIn: () => void, signOut: () => void}} commands
 */
export function bindAccount(model, { signIn, tokenId, name, instances, expiresMs }, commands) {
  const { live, history, moderate, admin } = model.can;
  show(byId("sign-in-button"), signIn && tokenId === null);
  show(byId("account-button"), signIn && tokenId !== null);
  byId("sign-in-button").addEventListener("click", commands.signIn);
  byId("switch-token").addEventListener("click", commands.signIn);
  byId("sign-out").addEventListener("click", commands.signOut);

  setText(byId("account-id"), tokenId ?? "");
  const shows = live && history ? "Live and history" : live ? "Live only" : "History only";
  const role = admin ? "Admin" : moderate ? "Moderator" : shows;
  if (name) {
    setText(byId("account-name"), name.replace(/(?<=.)#(discord|oidc):.*/, ""));
    setText(byId("account-title"), `Signed in as ${inSentence(name)}`);
    byId("account-button").title = byId("account-button").ariaLabel = `Signed in as ${inSentence(name)}`;
  }
  byId("account").addEventListener("beforetoggle", () => {
    const servers = instances?.map((id) => inSentence(model.nameOf(id))).join(", ");
    setText(byId("account-shows"), servers ? `${role}, on ${servers}` : role);
    setText(byId("account-expires"), expiresMs === null ? "Never" : model.format.full(expiresMs));
  });
}
