// Wires the page's frame to the views.

import { Api } from "./api.js";
import { askForKey } from "./dialogs.js";
import { startRouter } from "./router.js";
import { startTheme } from "./theme.js";
import { jobView, jobsView } from "./views/jobs.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { trainView } from "./views/train.js";

const ROUTES = [
  [/^\/models$/, modelsView],
  [/^\/models\/(\w[\w.-]*)(?:\/(try|report|versions|compare|details))?$/, modelView],
  [/^\/train$/, trainView],
  [/^\/jobs$/, jobsView],
  [/^\/jobs\/([\w-]+)$/, jobView],
];

const byId = (id) => document.getElementById(id);
const api = new Api(askForKey);
const refresh = startRouter(byId("view"), byId("sections"), ROUTES, { api, drafts: new Map() });
startTheme(byId("theme"));

const showKeyButton = () => (byId("key").hidden = !api.key);
api.addEventListener("keychange", showKeyButton);
showKeyButton();
byId("key").addEventListener("click", () => {
  api.key = null;
  refresh();
});
byId("skip").addEventListener("click", () => byId("view").focus());
