// Who did what to a model, or with no model to any.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { count, sentence, when } from "../../format.js";
import { card, pager } from "../../widgets.js";

const PAGE = 20;

export async function eventsCard({ api, signal, query, model }) {
  const offset = Number(query.get("offset")) || 0;
  const scope = model ? path`&model=${model.name}` : "";
  const { events, total } = await api.get(`events?limit=${PAGE}&offset=${offset}${scope}`, {
    signal,
  });
  if (!total) return card("Events", "Nothing has happened yet.");
  const detail = ([name, value]) => `${name.replaceAll("_", " ")}: ${value}`;
  const describe = (event) => {
    const details = [!model && event.model, ...Object.entries(event.details).map(detail)];
    return [
      h("p", {}, h("b", {}, sentence(event.action)), " by ", h("bdi", {}, event.who)),
      h("small", {}, [when(event.created_at), ...details].filter(Boolean).join(" · ")),
    ];
  };
  const here = model ? path`#/models/${model.name}/settings` : "#/keys";
  return card(
    "Events",
    `${count(total, "event")}, newest first.`,
    table([{ title: "Event", kind: "wide", cell: describe }], events),
    pager(`${here}?offset=`, offset, PAGE, total),
  );
}
