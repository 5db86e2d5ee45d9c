// The Review tab: new rows to check, or the training rows whose labels look wrong.

import { path } from "../../api.js";
import { h } from "../../dom.js";
import { newRowsPanel } from "./new-rows.js";
import { suspectsPanel } from "./suspects.js";

export async function reviewPanel(context) {
  const { query, info } = context;
  const showsSuspects = query.get("rows") === "suspects";
  const link = (rows, title, isCurrent) => {
    const others = new URLSearchParams(query);
    others.set("rows", rows);
    const href = path`#/models/${info.model}/review?` + others;
    return h("a", { id: `rows-${rows}`, href, "aria-current": isCurrent && "page" }, title);
  };
  return [
    h(
      "nav",
      { class: "switch", "aria-label": "Rows to review" },
      link("new", "New rows", !showsSuspects),
      link("suspects", "Suspect training rows", showsSuspects),
    ),
    await (showsSuspects ? suspectsPanel : newRowsPanel)(context),
  ];
}
