// Display formats for numbers, names, ids and scores.

import { createElement } from "./dom.js";

const SIGNIFICANT_DIGITS = 4;
const SHORT_ID_LENGTH = 4;
const MAX_FILE_TITLE_LENGTH = 100;

/** The display texts of each job kind, which the server embeds in the page. */
export const JOB_KINDS = JSON.parse(document.body.dataset.jobKinds);

export function formatPercent(fraction) {
  return fraction == null ? "–" : `${(100 * fraction).toFixed(1)}%`;
}

export function formatInteger(number) {
  return number.toLocaleString("en");
}

export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatInteger(count)} ${count === 1 ? singular : plural}`;
}

export function roundForDisplay(number) {
  return Number(number.toPrecision(SIGNIFICANT_DIGITS));
}

export function formatTimestamp(timestamp) {
  return new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** Convert a snake_case `name` to sentence case. A one-letter name, such as `k`, is a symbol and keeps its case. */
export function toSentenceCase(name) {
  if (name.length <= 1) return name;
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function matchesSearch(name, searchText) {
  return name.toLowerCase().includes(searchText.trim().toLowerCase());
}

/** Return the name of a dataset, job, study or model. A blank name falls back to its job kind's title or "Dataset". */
export function getDisplayName(resource) {
  return resource.name?.trim() || (JOB_KINDS[resource.kind]?.title ?? "Dataset");
}

/** Return the random suffix of `id`, which distinguishes resources that have the same name. */
export function getShortId(id) {
  return id.slice(-SHORT_ID_LENGTH);
}

export function renderNameWithId(resource) {
  return [getDisplayName(resource), " ", createElement("small", { class: "short-id" }, getShortId(resource.id))];
}

export function buildFileName(title, id, suffix) {
  return `${title.slice(0, MAX_FILE_TITLE_LENGTH)} ${getShortId(id)} ${suffix}`;
}

export function formatHeldOutScore({ held_out_accuracy: accuracy, held_out_rmse: rmse }) {
  return rmse == null ? formatPercent(accuracy) : `RMSE ${roundForDisplay(rmse)}`;
}

export function describeTarget({ classes }) {
  return classes ? formatCount(classes.length, "class", "classes") : "a number to predict";
}
