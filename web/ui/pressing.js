// Whether a control is being pressed. One that moves or is replaced before its release loses the click.

/**
 * @param {AbortSignal} signal Ends the watch.
 * @returns {() => boolean}
 */
export function watchPressing(signal) {
  let pressed = false;
  const options = { capture: true, signal };
  addEventListener("pointerdown", ({ target }) => (pressed = target instanceof Element && target.closest("button, summary, label, a") !== null), options);
  // A context menu may swallow the release, and then the next move tells of it.
  for (const type of /** @type {const} */ (["pointerup", "pointercancel", "pointermove"])) {
    addEventListener(type, ({ buttons }) => (pressed &&= buttons !== 0), options);
  }
  return () => pressed;
}
