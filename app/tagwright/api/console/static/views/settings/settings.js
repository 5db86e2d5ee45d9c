// A model's Settings tab, and the service's own page of keys and events.

import { heading } from "../../widgets.js";
import { eventsCard } from "./events.js";
import { keysCard } from "./keys.js";
import { policyCard } from "./policy.js";

export function settingsPanel(context) {
  const cards = context.caller.may("admin") ? [policyCard, keysCard, eventsCard] : [policyCard];
  return Promise.all(cards.map((card) => card(context)));
}

export async function keysView(context) {
  return [
    heading("Keys", "Who may use this service, and what they have done."),
    await keysCard(context),
    await eventsCard(context),
  ];
}
