// A text with some of its words marked.

import { h } from "../../dom.js";

// As the service cuts a text into words. These scripts put no space between words, so each of
// their characters stands alone: Thai, Lao, Myanmar, Khmer, kana and Han.
const UNSPACED =
  "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\u{20000}-\u{3ffff}";
const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}_])`;
const WORD = new RegExp(`(${LETTER}(?:${LETTER}|\\p{M}|['’](?=${LETTER})){0,60}|\\S)`, "u");

// By way of upper case, so that ß and ss are the same.
const fold = (word) => word.normalize("NFKC").toUpperCase().toLowerCase().replaceAll("’", "'");

/** Each of `words` is {text, weight}, and stands for all its occurrences in any letter case. */
export function markedText(text, words, strongest) {
  const weights = new Map(words.map((word) => [fold(word.text), word.weight]));
  const pieces = [""];
  for (const piece of text.split(WORD)) {
    const weight = weights.get(fold(piece));
    if (weight === undefined) pieces[pieces.length - 1] += piece;
    else pieces.push(mark(piece, weight, strongest), "");
  }
  return pieces;
}

function mark(word, weight, strongest) {
  const side = weight > 0 ? "for" : "against";
  const strength = Math.abs(weight) >= strongest / 2 ? "strong" : "";
  return h("mark", { class: `${side} ${strength}`, title: `Speaks ${side} the tag` }, word);
}
