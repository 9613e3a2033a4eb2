// How the services and the game servers' senders are doing, with trouble first.

import { instanceRow, serviceRow } from "../../logic/fleet-words.js";
import { inSentence } from "../../logic/wording.js";
import { make } from "../dom.js";
import { button, entry, fill } from "./tab.js";

/** @import { FleetStatus, InstanceStatus } from "../../logic/fleet-words.js" */
/** @import { Tab, TabContext } from "./tab.js" */

/**
 * @param {TabContext} context
 * @returns {Tab}
 */
export function fleetTab({ api, model }) {
  const [troubles, instances, services] = ["troubles", "instances", "services"].map((name) =>
    Object.assign(make("ul", "entries"), { id: `fleet-${name}` }),
  );
  const heading = (/** @type {string} */ text) => make("h3", "caption", text);

  /** One that is reporting would be back at once. @param {InstanceStatus} instance */
  function buttons({ instanceId, name, state }) {
    if (!model.can.admin || state === "reporting") return [];
    const dismiss = async () => {
      await api.send("DELETE", "v1/status/instances/{instance}", { names: { instance: instanceId } });
      return `${inSentence(name ?? instanceId)} is dismissed. Its history stays, and it returns if it is heard again.`;
    };
    return [Object.assign(button("Dismiss", dismiss), { value: instanceId })];
  }

  return {
    id: "fleet",
    label: "Fleet",
    needs: "moderate",
    element: make("div", "", troubles, heading("Instances"), instances, heading("Services"), services),
    everyMs: 5000,
    async load(signal) {
      /** @type {FleetStatus} */
      const status = await api.send("GET", "v1/status", { signal });
      const ofTroubles = status.troubles.map(({ subject, problem, advice }) =>
        entry({ title: subject, badge: "Trouble", tone: "bad", facts: [problem, advice] }),
      );
      fill(troubles, ofTroubles, "All is well.");

      // Every row has an age that changes, so each is replaced, and its button would lose the focus.
      const focused = instances.querySelector(":focus")?.getAttribute("value");
      const ofInstances = status.instances.map((it) => entry({ ...instanceRow(it, status.timeMs), buttons: buttons(it) }));
      fill(instances, ofInstances, "No instance is known.");
      [...instances.querySelectorAll("button")].find(({ value }) => value === focused)?.focus({ preventScroll: true });

      const ofServices = status.services.map((service) => entry(serviceRow(service, status.timeMs)));
      fill(services, ofServices, "");
    },
  };
}
