// The dialog that takes a token, or sends the viewer to a provider to log in.

import { byId, find, make, setAttribute, setText, show } from "./dom.js";

/** @import { Admission, Pass } from "../model/admission.js" */
/** @import { Login, Provider } from "./login.js" */

/** @typedef {Pass & {token: string, remember: boolean}} Entry */

/**
 * @param {Admission} admission
 * @param {Login} login
 */
export function bindSignIn(admission, login) {
  const dialog = find("sign-in", HTMLDialogElement);
  const field = find("token", HTMLInputElement);
  const remember = find("remember", HTMLInputElement);
  const submit = byId("sign-in-submit");
  let optional = false;
  /** @type {((entry: Entry | null) => void) | null} */
  let answer = null;

  byId("sign-in-form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (submit.ariaDisabled !== "true") attempt();
  });
  field.addEventListener("input", () => complain(null));
  byId("sign-in-skip").addEventListener("click", () => finish(null));
  dialog.addEventListener("cancel", (event) => optional || event.preventDefault());
  // Browsers close a dialog on a second Escape, whatever the page says.
  dialog.addEventListener("close", () => {
    if (dialog.open || !answer) return;
    if (optional) finish(null);
    else dialog.showModal();
  });

  async function attempt() {
    const asked = answer;
    complain(null);
    setAttribute(submit, "aria-disabled", true);
    const { pass, problem } = await admission.check(field.value);
    setAttribute(submit, "aria-disabled", false);
    if (asked !== answer) return;
    if (pass?.token) return finish({ ...pass, token: pass.token, remember: remember.checked });
    complain(problem);
    field.focus();
    field.select();
  }

  /** @param {string} reason */
  async function offerLogins(reason) {
    const providers = await login.providers();
    byId("logins").replaceChildren(...providers.map(loginButton));
    show(byId("logins"), providers.length > 0);
    submit.classList.toggle("primary", providers.length === 0);
    if (providers.length > 0) setText(byId("sign-in-reason"), reason.replace("Paste", "Log in, or paste"));
  }

  /** @param {Provider} provider */
  function loginButton({ id, label }) {
    const button = make("button", "button primary", make("span", "", `Log in with ${label}`));
    button.type = "button";
    button.addEventListener("click", async () => {
      if (button.ariaDisabled === "true") return;
      complain(null);
      setAttribute(button, "aria-disabled", true);
      complain(await login.leave(id, remember.checked), false);
      // The Back button may return to the page as it is now.
      setAttribute(button, "aria-disabled", false);
    });
    return button;
  }

  /** @param {Entry | null} entry */
  function finish(entry) {
    answer?.(entry);
    answer = null;
    field.value = "";
    dialog.close();
  }

  /**
   * @param {string | null} problem
   * @param {boolean} isOfField
   */
  function complain(problem, isOfField = true) {
    setText(byId("sign-in-problem"), problem ?? "");
    setAttribute(field, "aria-invalid", isOfField && problem !== null);
  }

  /**
   * Opens the dialog, until it gets a token that opens the map or the viewer declines.
   * @param {{reason: string, problem: string | null, decline: string | null}} request `decline` labels the way out, if any.
   * @returns {Promise<Entry | null>}
   */
  return ({ reason, problem, decline }) => {
    optional = decline !== null;
    setText(byId("sign-in-reason"), reason);
    setText(byId("sign-in-skip"), decline ?? "");
    show(byId("sign-in-skip"), optional);
    dialog.showModal();
    complain(problem, false);
    offerLogins(reason);
    return new Promise((resolve) => (answer = resolve));
  };
}
