// From a file to a job: drop it in, check how it was read, and train.

import { path } from "../../api.js";
import { Source } from "../../data/source.js";
import { heading } from "../../widgets.js";
import { followJob } from "../job.js";
import { TrainingForm } from "./training-form.js";

export async function trainView(context) {
  const { api, signal, query, drafts } = context;
  const [models, encoders] = await Promise.all([
    api.all("models", { signal }),
    // A model can be trained without one, so a failure here only leaves the choice out.
    api.get("encoders", { signal }).catch(() => null),
  ]);
  const draft = drafts.of(["train", query.toString()], () => ({}));
  // Back returns to the form that started a job. Any other way here starts a new one.
  if (!draft.form || (draft.startedJob && !history.state?.startedJob)) {
    const earlier = query.get("dataset");
    const dataset = earlier && (await api.get(path`datasets/${earlier}`, { signal }));
    const usable = encoders?.available ? encoders.encoders : [];
    Object.assign(draft, newDraft(api, query.get("model"), usable, dataset));
  }
  const { source, form } = draft;
  await source.enter(signal);
  form.enter(models, async (options) => {
    const job = await source.use((dataset) => api.submit("train", { ...options, dataset }));
    draft.startedJob = true;
    if (!signal.aborted) history.replaceState({ startedJob: true }, "");
    followJob(context, job);
  });
  return [
    heading("Train a model", "From a file of rows that have their labels already."),
    source.element,
    form.element,
  ];
}

function newDraft(api, model, encoders, dataset) {
  const form = new TrainingForm(model, encoders);
  const source = new Source(api, { onRead: (read) => form.offerFor(read) });
  if (dataset) source.reuse(dataset);
  return { form, source, startedJob: false };
}
