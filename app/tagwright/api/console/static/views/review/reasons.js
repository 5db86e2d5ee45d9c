// Why production suggests its tags for the row in review.

import { asRequest } from "../../data/inputs.js";
import { muted, stack } from "../../widgets.js";
import { whyCard } from "../try/why.js";

const MOST_EXPLAINED = 3;

export async function reasonsFor({ api, signal, model }, { id, inputs, suggested }) {
  const body = { model: model.name, ...asRequest(inputs), ids: [id], record: false };
  if (suggested.length) body.explain_labels = suggested.slice(0, MOST_EXPLAINED);
  const reply = await api.post("explain", body, { signal, mayBeForbidden: true });
  const [prediction] = reply.predictions;
  const cells = new Map(Object.entries(inputs));
  const card = ([label, explanation]) => whyCard(label, explanation, prediction, cells);
  const cards = Object.entries(prediction.explanation ?? {}).map(card);
  return cards.length ? stack(cards) : muted("The model finds no tag likely for this row.");
}
