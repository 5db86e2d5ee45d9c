// One row in; its labels, their scores and the reasons out.

import { bar, legend } from "../charts/bars.js";
import { fill, h } from "../dom.js";
import { fixed, percent } from "../format.js";
import { attempt, card, empty, table, tag } from "../widgets.js";
import { explanationCard } from "./explanation.js";
import { rowForm } from "./row-form.js";

export function tryPanel(context) {
  const { api, signal, info } = context;
  const { controls, read } = rowForm(context);
  const outlet = h("div");
  const waiting = () =>
    empty("No row yet", "Fill in a row to see its labels, and why it got them.");
  const result = h("div", { class: "stack" }, waiting());
  const predict = attempt(outlet, async () => {
    try {
      const body = { model: info.model, version: info.version, ...read() };
      fill(result, answer(info, await explainOrPredict(api, body, signal)));
      result.firstChild.scrollIntoView({ block: "nearest" });
    } catch (error) {
      fill(result, waiting());
      throw error;
    }
  });
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const submit = h("button", { class: "primary" }, "Predict");
  const form = h(
    "form",
    { class: "stack", onsubmit: predict, onkeydown },
    controls,
    outlet,
    h("div", { class: "actions" }, submit, h("small", { class: "minor" }, "or Ctrl + Enter")),
  );
  return h("div", { class: "columns aside top" }, card("Row", null, form), result);
}

// Rounding must not turn a probability into a certainty.
const chance = (value) => (value >= 0.995 ? ">99%" : value < 0.005 ? "<1%" : percent(value));

// Explanations show training data, so a key that may only predict gets the scores alone.
async function explainOrPredict(api, body, signal) {
  try {
    return await api.post("explain", body, { signal, mayBeForbidden: true });
  } catch (error) {
    if (error.status !== 403) throw error;
    return api.post("predict", body, { signal });
  }
}

function answer(info, { predictions }) {
  const [prediction] = predictions;
  const chosen = prediction.labels.length ? prediction.labels.map(tag) : "No label passes its cut.";
  const rule = info.cuts
    ? "The probability decides. Γ is the method's own score."
    : "Γ decides: this version had too few rows to learn probabilities.";
  const marks = [
    ["first", "Given"],
    ["", "Not given"],
    ["tick", "Threshold"],
  ];
  return [
    card(
      "Labels",
      predictions.length > 1 && "For the first of the rows given.",
      h("div", { class: "chips large", role: "status" }, chosen),
      scores(info, prediction),
      h("div", { class: "actions apart" }, legend(marks), h("small", {}, rule)),
    ),
    prediction.labels.length > 0 && explanationCard(prediction),
  ];
}

function scores(info, { labels, gamma, gamma_threshold: threshold, probabilities }) {
  const given = new Set(labels);
  const merit = probabilities ?? gamma;
  const rest = info.labels.filter((name) => !given.has(name)).sort((a, b) => merit[b] - merit[a]);
  const all = [0, threshold, ...Object.values(gamma)];
  const range = { low: Math.min(...all), high: Math.max(...all), mark: threshold };
  const kind = (name) => (given.has(name) ? "first" : "");
  const meter = (picture, figure) => h("div", { class: "meter" }, picture, h("span", {}, figure));
  const probabilityCell = (name) =>
    meter(
      bar(probabilities[name], { mark: info.cuts[name], kind: kind(name) }),
      chance(probabilities[name]),
    );
  const gammaCell = (name) =>
    meter(bar(gamma[name], { ...range, kind: kind(name) }), fixed(gamma[name], 2));
  const columns = [
    { title: "Label", kind: "label", cell: (name) => h("bdi", {}, name) },
    probabilities && { title: "Probability", kind: "half", cell: probabilityCell },
    {
      title: ["Γ", h("span", { class: "minor" }, " score"), ` against ${fixed(threshold, 2)}`],
      kind: "half",
      cell: gammaCell,
    },
  ];
  return table(columns.filter(Boolean), [...labels, ...rest], {
    limit: Math.max(8, labels.length + 2),
    rowClass: (name) => (given.has(name) ? "given" : "muted"),
  });
}
