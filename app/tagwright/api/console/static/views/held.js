// A version that was kept out of production: why, and the ways to settle it.

import { path } from "../api.js";
import { inPageWords } from "../data/options.js";
import { h } from "../dom.js";
import { actions, linkButton, notice } from "../widgets.js";
import { takeBackButton } from "./rows/changes.js";
import { deleteVersionButton, promoteButton } from "./versions.js";

/** Those that production has since overtaken need nobody. */
export const heldVersions = ({ versions, aliases }) =>
  versions.filter(({ held, version }) => held && version > (aliases.production ?? 0));

/** Without the words that a title says already. */
export const heldReason = (held) => held.replace(/^Not promoted\. /, "");

/** `job` made the version, if it is known. */
export async function heldNotice(context, { version, held }, job) {
  const { model, caller } = context;
  const outlet = h("div");
  const harmful = job?.comparison?.harmful_changes ?? [];
  const standing = harmful.length ? await stillInForce(context, harmful) : [];
  const takeBack = (id) => takeBackButton(context, id, outlet, `Take back change ${id}`);
  return notice(
    "warning",
    `Version ${version} was held back.`,
    h("p", {}, inPageWords(heldReason(held))),
    standing.length < harmful.length &&
      h("p", {}, "A change has since been taken back, so retrain."),
    outlet,
    caller.may("admin") &&
      actions(
        standing.map(takeBack),
        promoteButton(context, version, outlet),
        deleteVersionButton(context, version, outlet),
        linkButton("Compare", path`#/models/${model.name}/compare?version=${version}`, "small"),
      ),
  );
}

// A change that is too old to be listed keeps its button, which is safe to press again.
async function stillInForce({ api, signal, model }, ids) {
  const { changes } = await api.get(path`models/${model.name}/changes?limit=100`, { signal });
  return ids.filter((id) => changes.find((own) => own.id === id)?.state !== "taken_back");
}
