// Cuts the middle out of a name that does not fit, since names mostly differ at the end, which is what CSS would cut.
// The element keeps its whole text, for its width and for screen readers, and the style sheet paints `data-short` over it.

import { contextOf, fitted } from "../draw/canvas.js";

const NAMES = "bdi, .clipped";

/** Looks after every name that is in the page or comes into it. */
export function fitLongNames() {
  const ruler = contextOf(document.createElement("canvas"), {});
  const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => fit(target)));

  /** @param {Element} element */
  function fit(element) {
    if (element.childElementCount > 0 || element.clientWidth === 0) return element.removeAttribute("data-short");
    const whole = document.createRange();
    whole.selectNodeContents(element);
    const { fontWeight, fontSize, fontFamily, paddingLeft, paddingRight } = getComputedStyle(element);
    const room = element.getBoundingClientRect().width - parseFloat(paddingLeft) - parseFloat(paddingRight);
    if (whole.getBoundingClientRect().width <= room + 0.1) return element.removeAttribute("data-short");

    ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
    element.setAttribute("data-short", fitted(ruler, element.textContent ?? "", room - 1));
  }

  /** @param {Node} node */
  function namesIn(node) {
    return node instanceof Element ? [...(node.matches(NAMES) ? [node] : []), ...node.querySelectorAll(NAMES)] : [];
  }

  /** @param {Element} element Observing it anew has it measured after the next layout, also if its size stays. */
  function watch(element) {
    sizes.unobserve(element);
    if (element.isConnected) sizes.observe(element);
  }

  namesIn(document.body).forEach(watch);
  new MutationObserver((changes) => {
    for (const { target, addedNodes, removedNodes } of changes) {
      if (target instanceof Element && target.matches(NAMES)) watch(target);
      [...removedNodes, ...addedNodes].flatMap(namesIn).forEach(watch);
    }
  }).observe(document.body, { childList: true, subtree: true });
}
