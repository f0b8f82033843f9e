// Moving back: what is moving, and what stays, why, and at what cost.

import { byId, el, render } from "./dom.js";
import { Folds } from "./folds.js";
import { prose } from "./parts.js";

const folds = new Folds(() => showMoving(shown));
let shown;

export function showMoving(status) {
  const { moveBackProgress, moveBackWaits, moveBackStays: [staying, ...stays] } = (shown = status);
  byId("moving").hidden = !(moveBackProgress || staying);
  render(
    byId("moving-body"),
    moveBackProgress && el("p", prose(moveBackProgress), moveBackWaits && [" ", el("strong", "Moving back waits."), " ", prose(moveBackWaits)]),
    staying && [el("p", el("strong", staying)), folds.list("ul.sentences", "stays", stays, (each) => el("li", prose(each)), { first: 3 })],
  );
}
