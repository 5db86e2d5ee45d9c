// The training rows whose tags are probably wrong.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { wholeRow } from "../../data/inputs.js";
import { h } from "../../dom.js";
import { chance, whole } from "../../format.js";
import { card, empty, linkButton, muted, pager } from "../../widgets.js";

const PAGE = 25;

export async function suspectsPanel({ api, signal, query, info }) {
  const offset = Number(query.get("offset")) || 0;
  const address = path`models/${info.model}/versions/${info.version}/suspects?limit=${PAGE}&offset=${offset}`;
  const { suspects, total } = await api.get(address, { signal });
  if (!total) {
    const text = info.report
      ? "The model agrees with the tags of the rows that it was tested on."
      : "There were too few tagged rows to look for any.";
    return empty("No suspects", text);
  }
  const doubt = ({ label, given, probability }) =>
    muted(
      given ? "It has “" : "It lacks “",
      h("bdi", {}, label),
      `”, which the model finds ${chance(probability)} likely.`,
    );
  // A version that kept no rows has only the start of each text.
  const describe = (own) => {
    const [{ id, row, inputs, snippet }] = own;
    const name = h("small", {}, h("bdi", {}, id ?? `Row ${whole(row + 1)}`));
    return [name, inputs ? wholeRow(inputs) : h("p", { dir: "auto" }, snippet), own.map(doubt)];
  };
  const open = ([{ id, inputs }]) =>
    inputs && linkButton("Judge it", path`#/models/${info.model}/rows?id=${id}`, "small");
  const columns = [
    { title: "Row", kind: "wide", cell: describe },
    { title: "Action", kind: "number", cell: open },
  ];
  const rows = [...Map.groupBy(suspects, ({ row }) => row).values()];
  const here = path`#/models/${info.model}/suspects?version=${info.version}&offset=`;
  return [
    card("Suspects", "Training rows whose tags look wrong, worst first.", table(columns, rows)),
    pager(here, offset, PAGE, total, ["Previous", "Next"]),
  ];
}
