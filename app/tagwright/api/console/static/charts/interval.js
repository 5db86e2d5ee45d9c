// A difference with its interval, against the line of no difference.

import { h, svg } from "../dom.js";

/** `ends` names what a value to the left of zero means, and to the right. */
export function intervalChart(value, [low, high], [left, right]) {
  const reach = 1.15 * Math.max(-low, high, 0.01);
  const at = (x) => `${50 + (50 * x) / reach}%`;
  const picture = svg(
    "svg",
    { "aria-hidden": "true" },
    svg("line", { class: "grid", x2: "100%", y1: 16, y2: 16 }),
    svg("line", { class: "span first", x1: at(low), x2: at(high), y1: 16, y2: 16 }),
    svg("line", { class: "guide", x1: "50%", x2: "50%", y2: 34 }),
    svg("circle", { class: "dot first", cx: at(value), cy: 16, r: 6 }),
    svg("text", { x: "50%", dx: -10, y: 46, "text-anchor": "end" }, `← ${left}`),
    svg("text", { x: "50%", dx: 10, y: 46 }, `${right} →`),
  );
  return h("div", { class: "interval" }, picture);
}
