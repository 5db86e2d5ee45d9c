// Numbers, times and the service's identifiers, as people read them.

export const ALGORITHMS = { bilas: "BiLAS", tmlc: "TMLC", auto: "Auto" };

export const METRICS = {
  micro_f1: { name: "Micro-F1", about: "Over every pair of a row and a tag" },
  macro_f1: { name: "Macro-F1", about: "Each tag counts alike, however rare" },
  average_precision: { name: "Average precision", about: "How high the true tags rank" },
  "precision_at.1": { name: "P@1", about: "How often a row's best tag is right" },
  "recall_at.5": { name: "R@5", about: "Share of a row's tags that are among its best five" },
  "ndcg_at.5": { name: "nDCG@5", about: "How right the best five are, the first counting most" },
  calibration_error: {
    name: "Calibration error",
    about: "How far probabilities are from frequencies",
    lowerIsBetter: true,
  },
  example_f1: { name: "Example F1", about: "Each row counts alike" },
  example_precision: { name: "Example precision", about: "Share of a row's tags that are right" },
  macro_auc: { name: "Macro AUC", about: "How well each tag ranks the rows" },
  hamming_loss: { name: "Hamming loss", about: "Share of wrong decisions", lowerIsBetter: true },
  ranking_loss: { name: "Ranking loss", about: "Tag pairs out of order", lowerIsBetter: true },
  coverage: { name: "Coverage", about: "How deep the last true tag ranks", lowerIsBetter: true },
};

/** The figure that a key of `METRICS` names. Older versions lack some. */
export const metric = (metrics, key) =>
  key.split(".").reduce((part, name) => part?.[name], metrics);

export const fixed = (value, digits = 3) =>
  value == null ? "–" : value.toFixed(digits).replace("-", "−");

export const signed = (value, digits = 3) => (value > 0 ? "+" : "") + fixed(value, digits);

export const percent = (value) => (value == null ? "–" : `${Math.round(value * 100)}%`);

/** A share, rounded so that a near thing never reads as a certainty. */
export function chance(value) {
  if (value == null) return "–";
  if (value >= 0.995) return ">99%";
  return value < 0.005 ? "<1%" : percent(value);
}

/** A share of rows, where the small ones matter. */
export function share(value) {
  if (!(value > 0 && value < 0.0995)) return percent(value);
  return value < 0.0005 ? "<0.1%" : `${(value * 100).toFixed(1)}%`;
}

export const whole = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");

export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A date with no time, which is the same day in every zone. */
export const day = (date) =>
  new Date(date).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${(size / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}
