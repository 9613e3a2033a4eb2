// Finds out who the viewer is, and starts the map. Any later change of access loads the page anew, so that nothing
// fetched with one token is left for the next. The view survives in the URL.

import { ApiClient } from "./api/client.js";
import { railStore } from "./api/rail-store.js";
import { TokenStore } from "./api/token-store.js";
import { abilitiesFor } from "./logic/access.js";
import { messageOf } from "./logic/wording.js";
import { startMap } from "./map.js";
import { Admission } from "./model/admission.js";
import { byId, setText } from "./ui/dom.js";
import { Login } from "./ui/login.js";
import { fitLongNames } from "./ui/long-names.js";
import { bindSignIn } from "./ui/sign-in.js";

const RETRY_MS = 2000;

const connect = (/** @type {string | null} */ token) => new ApiClient(document.baseURI, { token });
const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
const store = new TokenStore(document.baseURI, window);
const admission = new Admission(connect, store);
const login = new Login(connect(null));
const askForToken = bindSignIn(admission, login);

fitLongNames();
const { token, access } = await admit();
const stop = startMap(connect(token), access, { signIn, signOut, accessChanged });

// Signing out of a remembered token signs out every tab that uses it.
addEventListener("storage", ({ key, oldValue }) => {
  if (key !== store.key || token === null || oldValue !== token) return;
  railStore.clear();
  restart();
});

async function admit() {
  const failure = await endLogin();
  const { pass, problem: refusal } = await resume();
  const problem = failure ?? refusal;
  if (pass && (problem === null || !pass.access.signIn)) return pass;
  let reason = "This map is private. Paste a token to open it.";
  if (pass) reason = failure ? "Paste a token to see more." : "Paste a token to see all that you saw before.";
  const entry = await askForToken({ reason, problem, decline: pass && (pass.token ? "Cancel" : "Continue without signing in") });
  // Where the browser keeps nothing, the token still serves until the page is closed.
  if (entry) store.write(entry.token, entry.remember);
  const admitted = entry ?? pass;
  if (!admitted) throw new Error("The sign-in closed without a token.");
  return admitted;
}

/** If the tab is back from a provider, keeps the token that it gets, or says why it gets none. */
async function endLogin() {
  const outcome = await login.arrive();
  if (!outcome || "problem" in outcome) return outcome?.problem ?? null;
  // The tab's own storage held the login, so it can hold a token that the device's does not take.
  if (!store.write(outcome.token, outcome.remember)) store.write(outcome.token, false);
  return null;
}

async function resume() {
  for (;;) {
    try {
      const verdict = await admission.resume();
      setText(byId("starting"), "");
      return verdict;
    } catch (error) {
      setText(byId("starting"), `${messageOf(error).replace(/\.?$/, ".")} Trying again…`);
      await pause();
    }
  }
}

async function signIn() {
  const { live, history } = abilitiesFor(access);
  let reason = "Paste the token to use from now on.";
  if (!access.actions) reason = "Paste a token with the history scope to see who removed and built what.";
  if (access.delayMs) reason = "Paste a token to see the map without its delay.";
  if (!history) reason = "Paste a token with the history scope to play back the past.";
  if (!live) reason = "Paste a token with the live scope to see players as they move.";
  let problem = null;
  for (;;) {
    const entry = await askForToken({ reason, problem, decline: "Cancel" });
    if (!entry) return;
    if (store.write(entry.token, entry.remember)) return restart();
    problem = "The browser does not let this page keep a token. Allow site data, or open the map in a tab of its own.";
  }
}

function signOut() {
  store.clear();
  stop();
  // Railways name places, and so does the fragment, which may also name a player.
  railStore.clear();
  history.replaceState(null, "", location.pathname + location.search);
  location.reload();
}

/** A server that restarts with other settings may refuse the token before it can serve the page again. */
async function accessChanged() {
  stop();
  setText(byId("starting"), "Your access has changed. Waiting for the server…");
  while (!(await connect(null).http.servesPage())) await pause();
  location.reload();
}

function restart() {
  stop();
  location.reload();
}
