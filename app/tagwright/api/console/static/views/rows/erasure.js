// Erasing a row, and what is left to delete before nothing holds any of it.

import { path } from "../../api.js";
import { confirm, toast } from "../../dialogs.js";
import { h } from "../../dom.js";
import { actions, button, linkButton, notice } from "../../widgets.js";
import { deleteVersionButton } from "../versions.js";

const draftName = ({ model }) => ["uploads with erased rows", model.name];
const uploadsLeft = (context) => context.drafts.saved(draftName(context), () => []);

export function eraseButton(context, id, outlet) {
  const { api, drafts, query, model } = context;
  const erase = async () => {
    const text =
      "This is for a person who asks to be forgotten, and cannot be undone. No later version " +
      "learns the row, and no file brings it back.";
    if (!(await confirm("Erase this row for good?", text, "Erase"))) return;
    const { datasets } = await api.delete(path`models/${model.name}/rows/${id}`);
    const left = uploadsLeft(context);
    left.push(...datasets.filter((upload) => !left.includes(upload)));
    drafts.save(draftName(context));
    toast("The row was erased.");
    const search = new URLSearchParams([...query].filter(([name]) => name !== "id"));
    location.replace(path`#/models/${model.name}/rows?` + search);
  };
  return button("Erase this row", outlet, erase, { class: "danger" });
}

/** The service knows which versions hold erased rows. Only the reply to an erasure names uploads. */
export function erasureNotice(context) {
  const { name, aliases, versions: all } = context.model;
  const versions = all.filter((own) => own.holds_erased_rows).map(({ version }) => version);
  const uploads = uploadsLeft(context);
  if (!context.caller.may("admin") || !(versions.length + uploads.length)) return null;
  const outlet = h("div");
  const live = aliases.production;
  const advice = versions.includes(live)
    ? `Version ${live} learnt from one and is in production. Retrain, and then delete that version here.`
    : "Delete these to finish.";
  const isAway = versions.includes(live) && context.page !== "overview";
  return notice(
    "warning",
    "Copies of erased rows remain.",
    h("p", {}, advice),
    outlet,
    actions(
      isAway && linkButton("Go to Retrain", path`#/models/${name}`, "small"),
      versions.map((version) => version !== live && deleteVersionButton(context, version, outlet)),
      uploads.map((id) => deleteUploadButton(context, id, outlet)),
    ),
  );
}

function deleteUploadButton(context, id, outlet) {
  const { api, drafts, refresh } = context;
  const remove = async () => {
    const upload = await api.find(path`datasets/${id}`);
    if (upload) {
      const title = `Delete ${upload.filename ?? "this upload"}?`;
      if (!(await confirm(title, "The model keeps its other rows.", "Delete"))) return;
      await api.delete(path`datasets/${id}`);
    }
    const left = uploadsLeft(context);
    left.splice(left.indexOf(id), 1);
    drafts.save(draftName(context));
    refresh();
  };
  return button("Delete the upload", outlet, remove, { class: "small" });
}
