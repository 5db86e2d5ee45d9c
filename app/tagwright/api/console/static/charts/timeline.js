// Values over time. Each point is {time, value}, and a null value is a period with no rows.

import { h, svg } from "../dom.js";

const at = (share) => `${(share * 100).toFixed(2)}%`;

/** Columns from zero, with a dashed line at `expected`. `format` writes a value. */
export function timeline(points, { description, format, expected, kind = "first" }) {
  const high = roundUp(Math.max(expected ?? 0, ...points.map(({ value }) => value ?? 0)));
  const tick = (share) => [
    svg("line", { class: "grid", x2: "100%", y1: at(1 - share), y2: at(1 - share) }),
    svg("text", { x: -8, y: at(1 - share), dy: 4, "text-anchor": "end" }, format(share * high)),
  ];
  const picture = svg(
    "svg",
    { role: "img", "aria-label": description },
    [0, 0.5, 1].map(tick),
    columns(points, { high, expected, format, kind }),
    svg("text", { y: "100%", dy: 20 }, moment(points[0].time)),
    svg("text", { x: "100%", y: "100%", dy: 20, "text-anchor": "end" }, "Now"),
  );
  return h("div", { class: "plot timeline" }, picture);
}

/** The same in the height of a table's row, with no axes. */
export function sparkline(points, { format, expected }) {
  const high = Math.max(expected ?? 0, ...points.map(({ value }) => value ?? 0)) || 1;
  const marks = columns(points, { high, expected, format, kind: "first" });
  return svg("svg", { class: "strip", "aria-hidden": "true" }, marks);
}

function columns(points, { high, expected, format, kind }) {
  const width = 1 / points.length;
  const column = ({ time, value }, place) => {
    const across = { x: at((place + 0.12) * width), width: at(0.76 * width) };
    const upright = { y: at(1 - value / high), height: at(value / high) };
    const title = svg("title", {}, `${moment(time)}: ${format(value)}`);
    return value > 0 && svg("rect", { class: `bar ${kind}`, rx: 1, ...across, ...upright }, title);
  };
  const level = at(1 - expected / high);
  return [
    points.map(column),
    expected != null && svg("line", { class: "guide", x2: "100%", y1: level, y2: level }),
  ];
}

/** The next of 2, 4, 6, 8 and 10 times a power of ten, so that its half is round too. */
function roundUp(value) {
  if (!value) return 1;
  const step = 2 * 10 ** Math.floor(Math.log10(value));
  const rounded = Math.ceil(value / step) * step;
  return value <= 1 ? Math.min(rounded, 1) : rounded;
}

const moment = (time) =>
  new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric" });
