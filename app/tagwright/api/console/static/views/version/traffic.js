// What a version has been asked lately, beside what its training led one to expect.

import { path } from "../../api.js";
import { dumbbell, legend } from "../../charts/bars.js";
import { sparkline, timeline } from "../../charts/timeline.js";
import { byName, table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { count, share, whole } from "../../format.js";
import { apart, card, empty, linkButton, notice, select, tiles } from "../../widgets.js";

const PERIODS = [
  [24, "Last 24 hours"],
  [168, "Last 7 days"],
  [720, "Last 30 days"],
];
const MOST_COLUMNS = 30;
// The service does not look for drift in fewer.
const FEWEST_ROWS = 50;

export async function trafficPanel({ api, signal, query, info }) {
  const hours = Number(query.get("hours")) || PERIODS[0][0];
  const address = path`models/${info.model}/traffic?version=${info.version}&hours=`;
  const traffic = await api.get(address + hours, { signal });
  const onchange = ({ target }) => (location.hash = `#/${address}${target.value}`);
  const period = select({ id: "period", "aria-label": "Period", onchange }, PERIODS, hours);
  const top = apart(h("h2", {}, `What version ${info.version} has tagged`), period);
  if (!traffic.n_rows) {
    const text = "Rows that this version tags are counted here. Try and previews are not.";
    return [top, empty("No traffic in this period", text)];
  }
  const periods = intoPeriods(traffic.series);
  const expect = (value) => (value == null ? "Not on record" : `Expected ${share(value)}`);
  return [
    top,
    verdict(traffic),
    tiles([
      [
        "Rows tagged",
        whole(traffic.n_rows),
        `In ${hours > 48 ? count(hours / 24, "day") : count(hours, "hour")}`,
      ],
      ["Unfamiliar", share(traffic.novel_share), expect(traffic.expected_novel_share)],
      ["No tag", share(traffic.empty_share), expect(traffic.expected_empty_share)],
    ]),
    h("div", { class: "columns" }, volumeCard(periods), noveltyCard(traffic, periods)),
    labelsCard(traffic, periods),
  ];
}

function verdict({ model, drift, reasons, n_rows, expected_empty_share }) {
  if (expected_empty_share == null) {
    const text = "This version has no record of what to expect. Train a new one to watch for it.";
    return notice("plain", "Drift cannot be judged.", h("p", {}, text));
  }
  if (n_rows < FEWEST_ROWS) {
    const text = `It takes at least ${FEWEST_ROWS}, and a few hundred to show a small change.`;
    return notice("plain", "Too few rows to judge drift.", h("p", {}, text));
  }
  if (!drift) {
    const text = `Nothing in ${count(n_rows, "row")} differs from the training data by more than chance. It takes a few hundred rows to show a change.`;
    return notice("good", "No sign of drift.", h("p", {}, text));
  }
  return notice(
    "warning",
    "The traffic has drifted from the training data.",
    h(
      "ul",
      {},
      reasons.map((reason) => h("li", {}, reason)),
    ),
    linkButton("Review rows", path`#/models/${model}/review`, "small"),
  );
}

/** The hours, in few enough runs of equal length to draw. */
function intoPeriods(series) {
  const length = Math.ceil(series.length / MOST_COLUMNS);
  const periods = [];
  for (let end = series.length; end > 0; end -= length) {
    periods.unshift(series.slice(Math.max(0, end - length), end));
  }
  return periods;
}

const sum = (hours, value) => hours.reduce((total, hour) => total + value(hour), 0);
const rowsIn = (hours) => sum(hours, (hour) => hour.n_rows);

function sharesOver(periods, shareOf) {
  return periods.map((hours) => {
    const rows = sum(hours, (hour) => hour.n_rows * (shareOf(hour) ?? 0));
    return { time: hours[0].hour, value: rowsIn(hours) ? rows / rowsIn(hours) : null };
  });
}

function volumeCard(periods) {
  const points = periods.map((hours) => ({ time: hours[0].hour, value: rowsIn(hours) }));
  const length = periods.at(-1).length;
  const about = length === 1 ? "Rows an hour." : `Rows in each ${length} hours.`;
  const format = (rows) => rows.toLocaleString("en", { notation: "compact" });
  return card("Volume", about, timeline(points, { description: about, format }));
}

function noveltyCard({ novel_share, expected_novel_share: expected }, periods) {
  const title = "Unfamiliar rows";
  if (novel_share == null) return card(title, "This version cannot tell. Train it again.");
  const points = sharesOver(periods, (hour) => hour.novel_share);
  const description =
    "The share of rows unlike the training data. The dashed line is what was expected.";
  return card(
    title,
    description,
    timeline(points, { description, format: share, expected, kind: "second" }),
  );
}

function labelsCard({ labels, series }, periods) {
  const rows = Object.entries(labels).map(([name, shares]) => ({ name, ...shares }));
  const high = rows.reduce((most, row) => Math.max(most, row.share, row.expected), 0.01);
  const gap = (row) =>
    dumbbell(row.share / high, row.expected == null ? null : row.expected / high);
  // The service gives the hours of the drifting and the commonest labels only.
  const followed = new Set(series.flatMap((hour) => Object.keys(hour.labels)));
  const history = ({ name, expected }) => {
    const shareOf = (hour) => (Object.hasOwn(hour.labels, name) ? hour.labels[name] : 0);
    return (
      followed.has(name) && sparkline(sharesOver(periods, shareOf), { format: share, expected })
    );
  };
  const columns = [
    { title: "Tag", kind: "label", cell: ({ name }) => h("bdi", {}, name) },
    { title: "Against expected", kind: "half chart minor", cell: gap },
    { title: "Share", kind: "number", cell: (row) => share(row.share) },
    { title: "Expected", kind: "number muted", cell: (row) => share(row.expected) },
    { title: "Over time", kind: "half", cell: history },
  ];
  const marks = legend([
    ["first", "Share of the rows"],
    ["second ring", "Expected"],
  ]);
  marks.classList.add("minor");
  const about = "Those that drifted come first, then the commonest.";
  return card("Tags", about, marks, table(columns, rows, byName("tag", 12)));
}
