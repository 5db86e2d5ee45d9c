// The service's options as controls of the page, and its messages in the page's words.

const DETECT = ["", "Detect"];
const YES_OR_NO = [DETECT, ["true", "Yes"], ["false", "No"]];
const EMPTY_TAGS = [DETECT, ["unlabelled", "Not tagged yet"], ["none", "No tag applies"]];
const FORMATS = "csv tsv xlsx xls ods parquet json jsonl arff svmlight npz mat fasttext".split(" ");

/** Each has a `title`, and a `hint` or `choices`, which is a list of [value, text]. */
export const READING_OPTIONS = {
  label_columns: { title: "Tag columns", hint: "Names with commas, first:N or last:N" },
  feature_columns: { title: "Only these inputs", hint: "Names of columns, with commas" },
  label_separator: { title: "Tag separator" },
  label_path: { title: "Path to the tags", hint: "In nested data, as in reviews.topics.name" },
  unknown_labels: { title: "Marks for unjudged tags", hint: "Such as ?, -1 or blank" },
  label_threshold: { title: "Least share of votes for a tag", hint: "Such as 0.5" },
  empty_tags: { title: "A row with no tags is", choices: EMPTY_TAGS },
  merge_rows: { title: "The file has one row a tag", choices: YES_OR_NO },
  header: { title: "The first row names the columns", choices: YES_OR_NO },
  day_first: { title: "Dates start with the day", choices: YES_OR_NO },
  delimiter: { title: "Cell delimiter" },
  decimal: { title: "Decimal mark" },
  encoding: { title: "Encoding" },
  format: { title: "Format", choices: [DETECT, ...FORMATS.map((name) => [name, name])] },
  index_base: { title: "First index", hint: "Of an svmlight file: 0 or 1" },
};

/** The columns that say which row this is, when it is from and whose it is. */
export const COLUMN_ROLES = {
  id_column: { title: "Id column", hint: "Lets a correction find its row.", unset: "Detect" },
  time_column: { title: "Time column", hint: "The latest rows are the test.", unset: "None" },
  group_column: { title: "Group column", hint: "Such as a customer: kept whole.", unset: "None" },
};

/** The options that have a control elsewhere on the page. */
export const TITLES = {
  sheet: "Sheet",
  label_file: "Mulan label file",
  min_label_count: "Fewest rows for a tag",
  id_prefix: "Prefix for the ids",
};

const PHRASES = [
  [/`/g, ""],
  [/ \((GET|PUT|POST|DELETE) \/[^)]*\)| with DELETE \/\S*\w( and DELETE \/\S*\w)*/g, ""],
  [/ or, for rows that are not in a file,[^.]*/g, ""],
  [/\bname (it|the column|any [^.]*?) in (?=\w+_columns)/g, "read $1 as "],
  [/\bName (it|one|any [^.]*?) in (?=\w+_columns)/g, "Read $1 as "],
  [/\bas label_columns/g, "as “Tags”"],
  [/\bcategorical_columns/g, "“Category”"],
  [/\btext_columns/g, "“Text”"],
  [/\b(set |with |)ignore_columns=(\S*[^\s.,])/g, "$1“Leave out” for $2"],
  [/\bleave it out with ignore_columns/g, "read it as “Leave out”"],
  [/\bignore_columns/g, "“Leave out”"],
  [/\b(label_map|ignore_labels)\b/g, "the model's Tags page"],
  [/\breplace(: |=)true/g, "“Replace the rows that have these ids”"],
  [/\bPOST \S*\/rows/g, "“Start from tag names”"],
  [/\bif_better\b/g, "“Only if it is better”"],
  [/\bunless_worse\b/g, "“Unless it is worse”"],
  [/\bto true or false/g, "to Yes or No"],
  [/; `?new_rows`? has the other figures/g, ""],
];

const CONTROLS = { ...READING_OPTIONS, ...COLUMN_ROLES };
const NAMES = [...Object.keys(CONTROLS), ...Object.keys(TITLES)].join("|");
const OPTION = new RegExp(`\\b([Ss]et |the option |or )?(${NAMES})\\b(?:=(\\S*[^\\s.,]))?`, "g");

export function inPageWords(message) {
  const plain = PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), message);
  return plain.replace(OPTION, asControl);
}

function asControl(found, lead = "", name, value) {
  // "header" and "format" are also plain words.
  if (!value && !name.includes("_") && !/et |option/.test(lead)) return found;
  const { title = TITLES[name], choices = [] } = CONTROLS[name] ?? {};
  if (!value) return `${lead}“${title}”`;
  const shown = choices.find(([own]) => own === value)?.[1] ?? value;
  return `${lead}“${title}” ${/et /.test(lead) ? "" : "set "}to “${shown}”`;
}
