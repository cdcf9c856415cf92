// The page's language, and its words, which come from the catalogues that the commands use.

let language = "en";

/** The words for a key, with `{names}` filled in. A pair of templates is the singular and the plural of `n`. */
function t(key, values = {}) {
  const entry = report.words[language][key];
  if (entry === undefined) throw new Error(`No words for ${key} in ${language}`);
  const template = Array.isArray(entry) ? entry[Number(values.n !== 1)] : entry;
  return template.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? count(values[name]) : values[name],
  );
}

/** For names that come from a run, such as a role, of which the catalogue knows only the usual ones. */
const translated = (key, otherwise) => (Object.hasOwn(report.words[language], key) ? t(key) : otherwise);

/** The name of a param, or of a field of a case or of a tool call. */
const fieldName = (name) => translated(`field.${name}`, name);

/** Of a text that Python worded in each language. */
const said = (texts) => texts[language];

function browserLanguage() {
  const asked = navigator.languages.map((tag) => tag.split("-")[0]);
  return asked.find((each) => Object.hasOwn(report.words, each)) ?? "en";
}
