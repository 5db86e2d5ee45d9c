// What both ways of making a model ask for.

import { h } from "../../dom.js";
import { sentence } from "../../format.js";
import { field, select } from "../../widgets.js";

const NAME_RULE = "Lower-case letters a to z, digits, dots, dashes and underscores";

export function nameField() {
  const input = h("input", {
    name: "model",
    required: true,
    pattern: "[a-z0-9][a-z0-9._\\-]{0,62}",
    title: NAME_RULE,
    autocapitalize: "off",
    autocomplete: "off",
  });
  return field("Model name", input, NAME_RULE);
}

/** A model can be trained without one, so a failure here only leaves the choice out. */
export async function usableEncoders({ api, signal }) {
  const listed = await api.get("encoders", { signal }).catch(() => null);
  return listed?.available ? listed : { encoders: [] };
}

export function encoderField({ encoders }) {
  if (!encoders.length) return null;
  const choices = encoders.map(({ name }) => [name, sentence(name)]);
  const list = select({ name: "encoder" }, [["", "None: words alone"], ...choices]);
  return field("Text encoder", list, "A pretrained model that knows what words mean. Slower.");
}

/** Where no worker can tune, the choice stays in sight, with the way to get it. */
export function tuningField({ encoders, can_tune: canTune }) {
  if (!encoders.length) return null;
  const choices = [
    ["false", "No, use it as it is"],
    ["true", "Yes, on these rows"],
  ];
  const hint = canTune
    ? "Usually more accurate. It takes minutes, and so does each retraining."
    : "This service lacks the extra “tuning”. Whoever runs it can add that.";
  const list = select({ name: "fine_tune", disabled: !canTune }, choices);
  return field("Fine-tune the encoder", list, hint);
}
