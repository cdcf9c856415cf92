// Numbers and times as text. None is rounded so far that it seems to contradict its verdict.

const NOTHING = "–";
const count = (value) => value.toLocaleString("en");
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const dotted = (parts) => parts.filter(Boolean).join(" · ");

/** `places` is given where three would not show on which side of its threshold a score lies. */
function figure(value, places = 3) {
  if (value == null) return NOTHING;
  return String(Number(value.toFixed(Math.abs(value) < 0.01 ? Math.max(6, places) : places)));
}

/** Never 0% or 100% unless it is, which would hide the one case that differs. */
function percent(share) {
  let places = 1;
  while (share > 0 && share < 1 && places < 9 && Number((100 * share).toFixed(places)) % 100 === 0) places++;
  return `${Number((100 * share).toFixed(places))}%`;
}

const money = (value) => (value > 0 && value < 0.0001 ? "<$0.0001" : `$${value.toFixed(value >= 1 ? 2 : 4)}`);

/** To the second, so that the runs of one day can be told apart. */
function moment(iso) {
  const locale = navigator.languages.find((tag) => tag.startsWith(language)) ?? language;
  return new Date(iso).toLocaleString(locale, { dateStyle: "medium", timeStyle: "medium" });
}

function duration(seconds) {
  if (seconds < 1) return t("time.ms", { ms: Math.round(seconds * 1000) });
  if (seconds < 60) return t("time.s", { s: seconds.toFixed(1) });
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? t("time.min", { min: minutes, s: Math.floor(seconds % 60) })
    : t("time.h", { h: Math.floor(minutes / 60), min: minutes % 60 });
}
