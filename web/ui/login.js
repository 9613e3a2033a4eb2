// Logging in at a provider. The tab leaves for the provider, comes back with a code, and trades that for a token.
// Meanwhile the tab's own storage holds the login's ticket, and the view that it left.

import { tryStorage } from "../api/storage.js";
import { messageOf } from "../logic/wording.js";

/** @import { ApiClient } from "../api/client.js" */

/** @typedef {{id: string, label: string}} Provider */

/** @typedef {{provider: string, ticket: string, remember: boolean, view: string}} Pending */

/** @typedef {{token: string, remember: boolean} | {problem: string}} Outcome */

const NO_STORAGE = "The browser does not let this page keep a login. Allow site data for it.";

export class Login {
  #api;
  #key = `spoor.login:${new URL(".", document.baseURI).pathname}`;

  /** @param {Pick<ApiClient, "send">} api One without a token. */
  constructor(api) {
    this.#api = api;
  }

  /**
   * None if the server does not answer, since a pasted token needs no provider.
   * @returns {Promise<Provider[]>}
   */
  async providers() {
    return (await this.#api.send("GET", "v1/logins").catch(() => null))?.logins ?? [];
  }

  /**
   * Sends the tab to a provider.
   * @param {string} provider
   * @param {boolean} remember
   * @returns {Promise<string | null>} Why it stays, if it does.
   */
  async leave(provider, remember) {
    if (window.top !== window) return "Providers do not open in a frame. Open the map in a tab of its own to log in.";
    try {
      const { url, ticket, mapUrl } = await this.#api.send("POST", `v1/logins/${provider}`);
      // The provider sends the tab there, where this page's storage would be out of reach.
      if (mapUrl !== new URL(".", document.baseURI).href) return `Logging in works only at ${mapUrl}`;
      const pending = JSON.stringify({ provider, ticket, remember, view: location.search + location.hash });
      if (tryStorage(() => sessionStorage.setItem(this.#key, pending)) === null) return NO_STORAGE;
      location.assign(url);
      return null;
    } catch (error) {
      return sentence(messageOf(error));
    }
  }

  /**
   * Ends the login from which the tab has just come back, and puts its view back into the address.
   * @returns {Promise<Outcome | null>} Null if it has not come back from one.
   */
  async arrive() {
    const answer = new URLSearchParams(location.search);
    const [code, state, error] = ["code", "state", "error"].map((name) => answer.get(name));
    if (state === null || (code === null && error === null)) return null;
    /** @type {Pending | null} */
    const pending = tryStorage(() => JSON.parse(sessionStorage.getItem(this.#key) ?? "null"));
    tryStorage(() => sessionStorage.removeItem(this.#key));
    history.replaceState(null, "", location.pathname + (pending?.view ?? ""));

    if (!pending) return { problem: "That login did not begin in this tab, or is over. Log in again." };
    if (error === "access_denied") return { problem: "The login was cancelled, or the provider refused it." };
    // Anyone can write an address, so no more of it is shown than a short code.
    if (error !== null) return { problem: `The provider answered ${/^[a-z_]{1,40}$/.test(error) ? error : "an error"}.` };
    try {
      const body = { ticket: pending.ticket, code, state, issuer: answer.get("iss") };
      const { token } = await this.#api.send("POST", `v1/logins/${pending.provider}/token`, { body });
      return { token, remember: pending.remember };
    } catch (failure) {
      return { problem: sentence(messageOf(failure)) };
    }
  }
}

/** @param {string} text */
function sentence(text) {
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
}
