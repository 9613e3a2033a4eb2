// Copying text, also on plain HTTP and in frames, where browsers withhold the Clipboard API.

import { toast } from "./toast.js";

/**
 * @param {string} text
 * @param {string} confirmation
 */
export async function copyText(text, confirmation) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    if (!copyByCommand(text)) return toast(`The browser refused to copy. Select this: ${text}`, 15_000);
  }
  toast(confirmation);
}

/** @param {string} text */
function copyByCommand(text) {
  const supply = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return copied;
}
