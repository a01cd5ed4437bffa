// The dataset page: how the file was parsed, its column roles, and buttons that start a job or a study.

import { getJson, submitTask } from "./api.js";
import { createColumnRoleEditor } from "./column-roles.js";
import {
  createActionBar,
  createButton,
  createDisclosure,
  createElement,
  createLink,
  createPageHeader,
  createSection,
  createTable,
  createWarningList,
  navigateTo,
} from "./dom.js";
import {
  describeTarget,
  formatCount,
  formatInteger,
  getDisplayName,
  getShortId,
  JOB_KINDS,
  renderNameWithId,
  roundForDisplay,
  toSentenceCase,
} from "./formatting.js";
import { createDeleteButton, createResourceTable } from "./list-page.js";
import { lastUpload } from "./upload-page.js";

const MAX_PREVIEW_COLUMNS = 30;
const MAX_LISTED_CLASSES = 60;
const WHITESPACE_NAMES = { "\t": "tab", " ": "space" };

export async function renderDatasetPage(id) {
  const [dataset, preview, jobs] = await Promise.all([
    getJson(`/datasets/${id}`),
    getJson(`/datasets/${id}/preview?rows=5`),
    getJson(`/jobs?dataset_id=${id}&limit=5`),
  ]);
  const roleEditor = await createColumnRoleEditor(dataset);
  return [
    createDatasetHeader(dataset),
    createWarningList(dataset.warnings),
    createTargetSummary(dataset.target),
    dataset.group?.found && createSubjectSection(dataset.group, roleEditor.saveChanges),
    createStartSection(roleEditor.saveChanges),
    jobs.items.length > 0 && createJobSection(dataset, jobs),
    createPreviewSection(dataset, preview),
    createSection("Columns", roleEditor.element),
  ];
}

function createDatasetHeader(dataset) {
  const { id, rows: rowCount, features, target, derived_from: sourceId } = dataset;
  const dimensions = [formatCount(rowCount, "row"), formatCount(features.length, "feature"), describeTarget(target)];
  const subtitle = [dimensions.join(" · ")];
  if (sourceId)
    subtitle.push(" · derived from ", createLink(`/datasets/${sourceId}`, `dataset ${getShortId(sourceId)}`));
  const deleteButton = createDeleteButton("datasets", id, getDisplayName(dataset));
  return createPageHeader(renderNameWithId(dataset), subtitle, deleteButton);
}

function createTargetSummary(target) {
  const titlePrefix = target.guessed ? "The target seems to be " : "The target is ";
  const title = createElement("h2", {}, titlePrefix, createElement("q", {}, target.name));
  if (!target.classes) {
    const [min, max, mean] = [target.min, target.max, target.mean].map(roundForDisplay);
    return [title, createElement("p", {}, `It runs from ${min} to ${max}, with a mean of ${mean}.`)];
  }
  const chips = target.classes.slice(0, MAX_LISTED_CLASSES).map(createClassChip);
  const truncationNote = createTruncationNote(target.classes.length, MAX_LISTED_CLASSES, "classes");
  return [title, createElement("ul", { class: "chips" }, chips), truncationNote];
}

function createClassChip({ label, count }) {
  return createElement("li", {}, label, " ", createElement("small", {}, `(${formatCount(count, "row")})`));
}

/** Create the section that explains an automatically detected subject grouping, with a button that disables it. */
function createSubjectSection(group, saveChanges) {
  async function disableGrouping() {
    const datasetId = await saveChanges({ group: "none" });
    navigateTo(`/datasets/${datasetId}`);
  }

  return createSection(
    `The rows come from ${formatCount(group.count, "subject")}`,
    createElement(
      "p",
      {},
      group.found,
      " Each subject's rows stay on one side of every split, or scores would be too high.",
    ),
    createButton("Treat the rows as independent", disableGrouping),
  );
}

/** Create the buttons that start a job or open a form. Every button first saves any pending role changes. */
function createStartSection(saveChanges) {
  function createJobButton(kind) {
    const { button_title: title, purpose } = JOB_KINDS[kind];
    const content = [createElement("strong", {}, title), createElement("small", {}, purpose)];
    const submitJob = async () => submitTask("jobs", { dataset_id: await saveChanges(), kind });
    return createButton(content, submitJob, { class: "job-button" });
  }

  function createFormButton(text, formPath) {
    const openForm = async () => navigateTo(`/datasets/${await saveChanges()}/${formPath}`);
    return createButton(text, openForm, { class: "link-button" });
  }

  return createSection(
    "What do you want?",
    createActionBar(createJobButton("auto"), createJobButton("feature_selection")),
    createActionBar(
      createFormButton("Choose the settings", "job"),
      createFormButton("The papers' methods", "job?kind=feature_selection&preset=paper"),
      createFormButton("Compare optimizers", "study?kind=feature_selection"),
    ),
  );
}

function createJobSection(dataset, jobs) {
  return createSection(
    "Its jobs",
    createResourceTable("jobs", jobs.items, [dataset]),
    jobs.next && createElement("p", {}, createLink(`/jobs?dataset_id=${dataset.id}`, "All of them")),
  );
}

function createPreviewSection(dataset, preview) {
  return createSection(
    "How it was read",
    createPreviewTable(preview),
    createTruncationNote(preview.columns.length, MAX_PREVIEW_COLUMNS, "columns"),
    createReadOptionList(dataset.reading),
    lastUpload?.datasetId === dataset.id && createDisclosure("Read the file another way", lastUpload.form),
  );
}

function createPreviewTable({ columns, rows }) {
  const tableColumns = columns.slice(0, MAX_PREVIEW_COLUMNS).map((name, columnIndex) => ({
    title: name,
    renderCell: (row) => row[columnIndex] ?? createElement("small", {}, "missing"),
  }));
  return createElement("div", { class: "preview" }, createTable(tableColumns, rows));
}

/** Create the list of the options that the file was parsed with. `header` is listed even when it is false. */
function createReadOptionList(readOptions) {
  const listedOptions = Object.entries(readOptions).filter(
    ([name, value]) => (Array.isArray(value) ? value.length : value) || name === "header",
  );
  const items = listedOptions.map(([name, value]) => {
    const valueText = WHITESPACE_NAMES[value] ?? String(value);
    return createElement("li", {}, toSentenceCase(name), " ", createElement("code", {}, valueText));
  });
  return createElement("ul", { class: "read-options muted" }, items);
}

function createTruncationNote(totalCount, limit, pluralNoun) {
  if (totalCount <= limit) return null;
  const text = `The first ${limit} of ${formatInteger(totalCount)} ${pluralNoun}.`;
  return createElement("p", {}, createElement("small", {}, text));
}
