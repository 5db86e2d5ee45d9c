// A plot whose axes both run from 0 to 1. Positions are percentages, so it fits any width while
// its text and strokes keep their size.

import { h, svg } from "../dom.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

export const x = (value) => `${value * 100}%`;
export const y = (value) => `${(1 - value) * 100}%`;

export function plot({ description, xTitle, yTitle }, ...marks) {
  const axes = TICKS.map((tick) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
    svg("text", { x: -10, y: y(tick), dy: 4, "text-anchor": "end" }, tick),
    svg("text", { x: x(tick), y: "100%", dy: 20, "text-anchor": "middle" }, tick),
  ]);
  const titles = [
    svg("text", { x: "50%", y: "100%", dy: 40, "text-anchor": "middle" }, xTitle),
    svg(
      "svg",
      { x: -42, y: "50%" },
      svg("text", { transform: "rotate(-90)", "text-anchor": "middle" }, yTitle),
    ),
  ];
  const picture = svg("svg", { role: "img", "aria-label": description }, axes, titles, marks);
  return h("div", { class: "plot" }, picture);
}

/** A line through [x, y] points. Those with no y are left out. */
export function curve(points, kind) {
  const drawn = points.filter(([, value]) => value != null).map(([a, b]) => `${a},${1 - b}`);
  return svg(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    svg("polyline", { class: `curve ${kind}`, points: drawn.join(" ") }),
  );
}
