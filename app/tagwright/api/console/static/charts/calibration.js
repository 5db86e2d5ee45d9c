// Whether a probability of 0.8 comes true eight times in ten.

import { svg } from "../dom.js";
import { count, percent } from "../format.js";
import { legend } from "./bars.js";
import { curve, plot, x, y } from "./plot.js";

export function calibrationChart(bins) {
  const filled = bins.filter((bin) => bin.count > 0);
  const largest = Math.max(...filled.map((bin) => bin.count));
  const describe = (bin) =>
    `Said ${percent(bin.probability)}, true ${percent(bin.frequency)} of ${count(bin.count, "time")}`;
  const dot = (bin) => {
    const r = 3.5 + 6 * Math.sqrt(bin.count / largest);
    const place = { cx: x(bin.probability), cy: y(bin.frequency), r };
    return svg("circle", { class: "dot first", ...place }, svg("title", {}, describe(bin)));
  };
  return [
    legend([
      ["first", "Sized by number of cases"],
      ["dashed", "Perfect"],
    ]),
    plot(
      {
        description: `Calibration. ${filled.map(describe).join(". ")}.`,
        xTitle: "Probability given",
        yTitle: "Share that was true",
      },
      svg("line", { class: "guide", y1: "100%", x2: "100%" }),
      curve(
        filled.map((bin) => [bin.probability, bin.frequency]),
        "first",
      ),
      filled.map(dot),
    ),
  ];
}
