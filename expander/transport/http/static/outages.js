// The last few outages of the best tier, each as a record of its own.

import { byId, el, render } from "./dom.js";
import { prose } from "./parts.js";

export function showOutages({ outages }) {
  byId("outages").hidden = !outages.length;
  render(byId("outage-list"), outages.map((each) => el("li", prose(each))));
}
