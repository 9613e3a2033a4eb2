// Finds out who the viewer is, and starts the map. Any later change of access loads the page anew, so that nothing
// fetched with one token is left for the next. The view survives in the URL.

import { ApiClient } from "./api/client.js";
import { railStore } from "./api/rail-store.js";
import { TokenStore } from "./api/token-store.js";
import { abilitiesOf } from "./logic/access.js";
import { messageOf } from "./logic/wording.js";
import { startMap } from "./map.js";
import { Admission } from "./model/admission.js";
import { byId, setText } from "./ui/dom.js";
import { fitLongNames } from "./ui/long-names.js";
import { bindSignIn } from "./ui/sign-in.js";

const RETRY_MS = 2000;

const connect = (/** @type {string | null} */ token) => new ApiClient(document.baseURI, { token });
const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
const store = new TokenStore(document.baseURI, window);
const admission = new Admission(connect, store);
const askForToken = bindSignIn(admission);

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
  const { pass, problem } = await resume();
  if (pass && problem === null) return pass;
  const reason = pass ? "Paste a token to see all that you saw before." : "This map is private. Paste a token to open it.";
  const entry = await askForToken({ reason, problem, decline: pass && "Continue without signing in" });
  // Where the browser keeps nothing, the token still serves until the page is closed.
  if (entry) store.write(entry.token, entry.remember);
  const admitted = entry ?? pass;
  if (!admitted) throw new Error("The sign-in closed without a token.");
  return admitted;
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
  const { live, history } = abilitiesOf(access.scopes);
  let reason = "Paste the token to use from now on.";
  if (!access.actions) reason = "Paste a token with the history scope to see who removed and built what.";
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

/** Revoking a token restarts the server, which refuses the token before it can serve the page again. */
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
