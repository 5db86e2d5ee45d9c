// The files that the service keeps, to be used again or deleted.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { uploadName } from "../data/source.js";
import { confirm, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { bytes, count, when, whole } from "../format.js";
import { attempt, empty, heading, linkButton, pager } from "../widgets.js";

const PAGE = 25;

export async function uploadsView(context) {
  const offset = Number(context.query.get("offset")) || 0;
  const { api, signal } = context;
  const { datasets, total } = await api.get(`datasets?limit=${PAGE}&offset=${offset}`, { signal });
  if (!total) {
    const train = linkButton("Train a model", "#/train", "primary");
    const text = "A file that you train or evaluate on is kept here, to be used again.";
    return [heading("Uploads"), empty("No uploads yet", text, train)];
  }
  const outlet = h("div");
  const name = (upload) => [
    h("bdi", { class: "strong" }, uploadName(upload)),
    h("small", { class: "block" }, when(upload.created_at)),
  ];
  const columns = [
    { title: "File", kind: "wide", cell: name },
    { title: "Rows", kind: "number", cell: (upload) => whole(upload.n_rows) },
    { title: "Tags", kind: "number minor", cell: (upload) => whole(upload.labels.length) },
    { title: "Size", kind: "number minor muted", cell: (upload) => bytes(upload.size_bytes) },
    { title: "Actions", kind: "number", cell: (upload) => buttons(context, upload, outlet) },
  ];
  return [
    heading("Uploads", `${count(total, "upload")}, newest first`),
    outlet,
    h("div", { class: "card flush" }, table(columns, datasets)),
    pager("#/uploads?offset=", offset, PAGE, total),
  ];
}

function buttons({ api, refresh }, upload, outlet) {
  const name = uploadName(upload);
  const onclick = attempt(outlet, async () => {
    const text =
      "Versions that were trained on it go on working, and their models keep their rows.";
    if (!(await confirm(`Delete ${name}?`, text, "Delete"))) return;
    await api.delete(path`datasets/${upload.id}`);
    toast(`${name} was deleted.`);
    refresh();
  });
  const href = path`#/train?dataset=${upload.id}`;
  return h(
    "div",
    { class: "row-actions" },
    h("a", { class: "button small", href, "aria-label": `Train on ${name}` }, "Train"),
    h("button", { class: "small", "aria-label": `Delete ${name}`, onclick }, "Delete"),
  );
}
