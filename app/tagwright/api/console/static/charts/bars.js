// Charts of one line, to sit in a table's cell beside the figures that they draw.

import { h, svg } from "../dom.js";

const at = (share) => `${(Math.min(Math.max(share, 0), 1) * 100).toFixed(2)}%`;
const strip = (...marks) => svg("svg", { class: "strip", "aria-hidden": "true" }, marks);

/** A bar from zero to `value` on a scale of `low` to `high`, with a tick at `mark`. */
export function bar(value, { low = 0, high = 1, mark, kind = "" } = {}) {
  const share = (x) => (x - low) / (high - low || 1);
  const [from, to] = [share(Math.min(value, 0)), share(Math.max(value, 0))];
  const band = { y: 6, height: 8, rx: 2 };
  return strip(
    svg("rect", { ...band, class: "track", width: "100%" }),
    svg("rect", { ...band, class: `bar ${kind}`, x: at(from), width: at(to - from) }),
    mark != null &&
      svg("line", { class: "mark", x1: at(share(mark)), x2: at(share(mark)), y1: 2, y2: 18 }),
  );
}

/** Two values between 0 and 1, as a dot and a ring joined by a line. Either may be null. */
export function dumbbell(first, second) {
  const across = (kind, from, to) =>
    svg("line", { class: kind, x1: at(from), x2: at(to), y1: 10, y2: 10 });
  const tick = (x) => svg("line", { class: "grid", x1: at(x), x2: at(x), y1: 6, y2: 14 });
  const dot = (kind, x, r) => x != null && svg("circle", { class: kind, cx: at(x), cy: 10, r });
  return strip(
    across("grid", 0, 1),
    [0, 0.25, 0.5, 0.75, 1].map(tick),
    first != null && second != null && across("link", first, second),
    dot("ring second", second, 5),
    dot("dot first", first, 4),
  );
}

/** The heading of a column of dumbbells. */
export function scale() {
  const label = (x) => svg("text", { x: at(x), y: 14, "text-anchor": "middle" }, x);
  return strip([0, 0.5, 1].map(label));
}

/** `entries` is a list of [kind, text]. */
export function legend(entries) {
  const entry = ([kind, text]) => h("li", {}, h("span", { class: `swatch ${kind}` }), text);
  return h("ul", { class: "legend" }, entries.map(entry));
}
