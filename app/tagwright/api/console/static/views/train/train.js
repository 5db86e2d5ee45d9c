// From a file to a job: drop it in, check how it was read, and train.

import { path, randomId } from "../../api.js";
import { inPageWords } from "../../data/options.js";
import { Source } from "../../data/source.js";
import { h } from "../../dom.js";
import { heading, linkButton, notice } from "../../widgets.js";
import { followJob } from "../job.js";
import { usableEncoders } from "./fields.js";
import { TrainingForm } from "./training-form.js";

export async function trainView(context) {
  const { api, signal, query, drafts } = context;
  const [models, job] = await Promise.all([
    api.all("models", { signal }),
    query.has("job") && api.get(path`jobs/${query.get("job")}`, { signal }),
  ]);
  const id = draftId(context);
  const draft = drafts.of(["train", id], () => ({}));
  if (!draft.form) Object.assign(draft, await newDraft(context, id, job));
  const { source, form } = draft;
  await source.enter(signal);
  form.enter(models, async (options) => {
    const queued = await source.use((dataset) => api.submit("train", { ...options, dataset }));
    const ids = draftIds(context);
    if (ids.unsent === id) ids.unsent = null;
    ids.byJob[queued.id] = id;
    followJob(context, queued);
  });
  const cause = job?.error && h("p", {}, inPageWords(job.error.detail));
  return [
    heading(
      "Train a model",
      "From a file of rows that have their tags already.",
      linkButton("Start from tag names", "#/start"),
    ),
    cause && notice("warning", "The last attempt failed.", cause),
    source.element,
    form.element,
  ];
}

const draftIds = ({ drafts }) => drafts.of(["train"], () => ({ unsent: null, byJob: {} }));

/**
 * Each entry of the browser's history has its own form, so Back always finds it. A link that names
 * a file or a model starts a new one, and the plain link returns to the one that was not sent.
 */
function draftId(context) {
  const { query, signal } = context;
  const ids = draftIds(context);
  let id = history.state?.draft ?? ids.byJob[query.get("job")];
  id ??= query.size ? randomId() : (ids.unsent ??= randomId());
  if (!signal.aborted) history.replaceState({ draft: id }, "");
  return id;
}

async function newDraft(context, id, job) {
  const { api, signal, query, drafts } = context;
  const settings = job ? { ...job.settings, model: job.model } : await modelSettings(context);
  const values = drafts.saved(["train form", id], () => settings);
  const save = () => drafts.save(["train form", id]);
  const form = new TrainingForm(values, await usableEncoders(context), save);
  const source = new Source(api, { onRead: (read) => form.offerFor(read) });
  const upload = query.get("dataset") ?? job?.dataset;
  const dataset = upload && (await api.find(path`datasets/${upload}`, { signal }));
  if (dataset) source.reuse(dataset);
  else if (upload) source.reportDeleted();
  return { form, source };
}

/** A new version starts from the settings of the one in production. */
async function modelSettings({ api, signal, query }) {
  const model = query.get("model");
  if (!model) return {};
  const live = await api.find(path`models/${model}/versions/production`, { signal });
  const { algorithm, optimize, encoder, fine_tune, min_label_count, clean_text } =
    live?.settings ?? {};
  return { model, algorithm, optimize, encoder, fine_tune, min_label_count, clean_text };
}
