// The fields that choose the period. There is one period, and every field shows it.

import { PERIODS } from "../logic/periods.js";
import { find } from "./dom.js";

/** @import { Inquiry } from "../model/inquiry.js" */

/** @param {Inquiry} inquiry */
export function bindPeriodFields(inquiry) {
  const fields = ["visits-period", "legend-period", "download-period"].map((id) => find(id, HTMLSelectElement));
  /** The usual periods, and the last that a report or a link gave. */
  let offered = PERIODS;
  const offer = () => {
    for (const field of fields) field.replaceChildren(...offered.map(({ id, label }) => new Option(label, id)));
  };
  offer();
  for (const field of fields) field.addEventListener("change", () => inquiry.choosePeriod(offered[field.selectedIndex]));

  return () => {
    const { period } = inquiry;
    if (!offered.includes(period)) {
      offered = [period, ...PERIODS];
      offer();
    }
    for (const field of fields) if (field.value !== period.id) field.value = period.id;
  };
}
