// Each day's precision with its interval, against the promise.

import { h, svg } from "../dom.js";
import { count, day, percent } from "../format.js";
import { legend } from "./bars.js";

const FEWEST_DAYS = 7;

const at = (share) => `${(share * 100).toFixed(2)}%`;

/** `overall` is the whole period's {estimate, interval}. */
export function qualityChart(days, promised, overall) {
  const measured = days.filter(({ precision }) => precision.estimate != null);
  const series = days.slice(Math.min(days.indexOf(measured[0]), days.length - FEWEST_DAYS));
  // A day with few checks has an interval that would flatten all else, so it runs off the edge.
  const estimates = measured.map(({ precision }) => precision.estimate);
  const [bottom, top] = overall.interval;
  const lowest = Math.min(promised ?? 1, bottom, ...estimates);
  const low = Math.max(0, Math.floor((lowest - 0.05) * 5) / 5);
  const y = (value) => at((1 - Math.max(value, low)) / (1 - low));
  const across = (kind, value) =>
    svg("line", { class: kind, x2: "100%", y1: y(value), y2: y(value) });
  const tick = (value) => [
    across("grid", value),
    svg("text", { x: -8, y: y(value), dy: 4, "text-anchor": "end" }, percent(value)),
  ];
  const mark = (point) => {
    const { estimate, interval } = point.precision;
    const x = at((series.indexOf(point) + 0.5) / series.length);
    const text = `${day(point.day)}: ${percent(estimate)} in ${count(point.n_checked, "check")}`;
    return svg(
      "g",
      { class: "first" },
      svg("title", {}, text),
      svg("line", { class: "whisker", x1: x, x2: x, y1: y(interval[0]), y2: y(interval[1]) }),
      svg("circle", { class: "dot", cx: x, cy: y(estimate), r: 4.5 }),
    );
  };
  const description = `Precision by day, from ${percent(Math.min(...estimates))} to ${percent(Math.max(...estimates))}`;
  const picture = svg(
    "svg",
    { role: "img", "aria-label": description },
    [0, 1, 2, 3, 4].map((step) => tick(low + (step * (1 - low)) / 4)),
    svg("rect", {
      class: "band first",
      width: "100%",
      y: y(top),
      height: at((top - bottom) / (1 - low)),
    }),
    promised != null && across("promise second", promised),
    measured.map(mark),
    svg("text", { y: "100%", dy: 20 }, day(series[0].day)),
    svg("text", { x: "100%", y: "100%", dy: 20, "text-anchor": "end" }, day(series.at(-1).day)),
  );
  const entries = [
    ["first", "A day's precision, with its 95% interval"],
    ["first band", "The whole period's interval"],
  ];
  if (promised != null) entries.push(["second line", `The promise of ${percent(promised)}`]);
  return [legend(entries), h("div", { class: "plot timeline tall" }, picture)];
}
