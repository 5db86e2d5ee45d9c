// Wires the page's frame to the views.

import { Api } from "./api.js";
import { askForKey } from "./dialogs.js";
import { Drafts } from "./drafts.js";
import { startRouter } from "./router.js";
import { startTheme } from "./theme.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { keysView } from "./views/settings/settings.js";
import { startView } from "./views/train/start.js";
import { trainView } from "./views/train/train.js";
import { uploadsView } from "./views/uploads.js";

const ROUTES = [
  [/^\/models$/, modelsView],
  [/^\/models\/(\w[\w.-]*)(?:\/([a-z]+))?$/, modelView],
  [/^\/train$/, trainView],
  [/^\/start$/, startView],
  [/^\/keys$/, keysView],
  [/^\/uploads$/, uploadsView],
  [/^\/jobs$/, jobsView],
  [/^\/jobs\/([\w-]+)$/, jobView],
];

const byId = (id) => document.getElementById(id);
const api = new Api(askForKey);
const drafts = new Drafts();
const refresh = startRouter(byId("view"), byId("sections"), ROUTES, { api, drafts });
startTheme(byId("theme"));

const showKeyButton = () => (byId("key").hidden = !api.key);
api.addEventListener("keychange", showKeyButton);
showKeyButton();
byId("key").addEventListener("click", () => {
  api.key = null;
  drafts.clear();
  refresh();
});
byId("skip").addEventListener("click", () => byId("view").focus());
