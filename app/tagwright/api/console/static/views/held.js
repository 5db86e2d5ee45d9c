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
export function heldNotice(context, { version, held }, job) {
  const { model, caller } = context;
  const outlet = h("div");
  const harmful = job?.comparison?.harmful_changes ?? [];
  const takeBack = (id) => takeBackButton(context, id, outlet, `Take back change ${id}`);
  const advice = harmful.length
    ? "If those changes were mistakes, take them back and retrain. If they are right, promote it."
    : "If that is as you meant it, promote it. If not, delete it.";
  return notice(
    "warning",
    `Version ${version} was held back.`,
    h("p", {}, inPageWords(heldReason(held))),
    caller.may("admin") && [
      h("p", {}, advice),
      outlet,
      actions(
        harmful.map(takeBack),
        promoteButton(context, version, outlet),
        deleteVersionButton(context, version, outlet),
        linkButton("Compare", path`#/models/${model.name}/compare?version=${version}`, "small"),
      ),
    ],
  );
}
