// What one cut on every probability would do to precision and recall.

import { fill, h, svg } from "../dom.js";
import { fixed } from "../format.js";
import { legend } from "./bars.js";
import { curve, plot, x, y } from "./plot.js";

const SERIES = [
  ["precision", "first", "Precision"],
  ["recall", "second", "Recall"],
  ["micro_f1", "ink", "F1"],
];

/** `own` is the point of the version's own cut, if it has just one. The slider starts there. */
export function cutChart(curvePoints, own) {
  const points = own ? withPoint(curvePoints, own) : curvePoints;
  const cursor = svg("g");
  const readout = h("div");
  const chosenCut = h("output");
  const slider = h("input", { type: "range", max: points.length - 1, "aria-label": "Cut" });
  const chart = plot(
    {
      description: "Precision, recall and F1 as the cut rises",
      xTitle: "Cut on the probability",
      yTitle: "Over all tags",
    },
    SERIES.map(([key, kind]) =>
      curve(
        curvePoints.map((point) => [point.threshold, point[key]]),
        kind,
      ),
    ),
    own && ownMark(own.threshold),
    cursor,
  );

  function show(index) {
    const point = points[index];
    const cx = x(point.threshold);
    const dot = ([key, kind]) =>
      point[key] != null && svg("circle", { class: `dot ${kind}`, cx, cy: y(point[key]), r: 4 });
    const figure = ([key, kind, name]) => [kind, [name, h("b", {}, fixed(point[key], 2))]];
    fill(cursor, svg("line", { class: "guide", x1: cx, x2: cx, y2: "100%" }), SERIES.map(dot));
    fill(readout, legend(SERIES.map(figure)));
    slider.value = index;
    slider.ariaValueText = chosenCut.value = fixed(point.threshold, 2);
  }

  slider.addEventListener("input", () => show(slider.valueAsNumber));
  chart.addEventListener("pointermove", ({ clientX }) => {
    const box = chart.getBoundingClientRect();
    const cut = (clientX - box.left) / box.width;
    show(indexOfBest(points, (point) => -Math.abs(point.threshold - cut)));
  });
  show(own ? points.indexOf(own) : indexOfBest(points, (point) => point.micro_f1 ?? 0));
  return [readout, chart, h("div", { class: "slider" }, "Cut", slider, chosenCut)];
}

// A report from an earlier release has no precision or recall of its own: the nearest point's do.
function withPoint(points, own) {
  const nearest = points[indexOfBest(points, (p) => -Math.abs(p.threshold - own.threshold))];
  own.precision ??= nearest.precision;
  own.recall ??= nearest.recall;
  const others = points.filter((point) => point !== nearest);
  return [...others, own].sort((a, b) => a.threshold - b.threshold);
}

function ownMark(cut) {
  return [
    svg("line", { class: "link", x1: x(cut), x2: x(cut), y2: "100%" }),
    svg("text", { x: x(cut), y: "100%", dx: 5, dy: -6 }, "In use"),
  ];
}

function indexOfBest(points, merit) {
  const merits = points.map(merit);
  return merits.indexOf(Math.max(...merits));
}
