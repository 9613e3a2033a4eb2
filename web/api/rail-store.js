// Keeps the planner's drafts in the tab's storage, for after a reload.

import { tryStorage } from "./storage.js";

const PREFIX = "spoor.rail.";

export const railStore = {
  /** @type {(name: string) => any} Null if there is none. */
  read: (name) => tryStorage(() => JSON.parse(sessionStorage.getItem(PREFIX + name) ?? "null")),

  /** @type {(name: string, value: unknown) => void} */
  write: (name, value) => void tryStorage(() => sessionStorage.setItem(PREFIX + name, JSON.stringify(value))),

  clear: () =>
    void tryStorage(() => {
      for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
    }),

  wasReloaded: () => performance.getEntriesByType("navigation").some((entry) => "type" in entry && entry.type === "reload"),
};
