// The model page, which predicts one row entered in a form or every row of an uploaded file.

import { CSV_REQUEST_OPTIONS, downloadFile, getJson, postRequest } from "./api.js";
import { buildJsonCommand, buildMultipartCommand, createCommandBlock } from "./curl.js";
import {
  createActionBar,
  createButton,
  createElement,
  createForm,
  createLink,
  createMutedText,
  createPageHeader,
  createSection,
  createSelect,
  createTable,
  createWarningList,
  setChildren,
} from "./dom.js";
import { createFileForm } from "./file-form.js";
import {
  buildFileName,
  formatCount,
  formatHeldOutScore,
  formatPercent,
  getDisplayName,
  renderNameWithId,
  roundForDisplay,
} from "./formatting.js";
import { createDeleteButton } from "./list-page.js";
import { createFieldGrid, createLabelledControl } from "./schema-fields.js";
import { tryParseNumber } from "./value-parsing.js";

const MAX_FORM_COLUMNS = 100;
const MAX_PREVIEW_ROWS = 10;
const MAX_LISTED_CLASSES = 5;
const ABSTENTION_TEXT = "No answer";
const FLAG_DESCRIPTIONS = {
  out_of_range: "Outside the range of the training rows",
  unfamiliar: "These values never went together in the training rows",
  unseen_category: "A category that the model never saw",
  missing: "Missing",
};

export async function renderModelPage(id) {
  const model = await getJson(`/models/${id}`);
  const inputsByColumn = Map.groupBy(model.inputs, (input) => input.column);
  const columnCountText = formatCount(inputsByColumn.size, "column");
  const scoreText = model.held_out ? `${formatHeldOutScore(model)} held out` : "no held-out score";
  const subtitle = ["Predicts ", createElement("q", {}, model.target), ` from ${columnCountText} · ${scoreText}`];
  if (model.job_id) subtitle.push(" · ", createLink(`/jobs/${model.job_id}`, "its report"));
  const deleteButton = createDeleteButton("models", model.id, getDisplayName(model));
  const rowPredictor =
    inputsByColumn.size <= MAX_FORM_COLUMNS
      ? createRowPredictor(model, inputsByColumn)
      : createMutedText(`A row of ${columnCountText} is too long to type. Send it as a file.`);
  return [
    createPageHeader(["Model: ", renderNameWithId(model)], subtitle, deleteButton),
    createWarningList(model.warnings),
    createSection("Type a row", rowPredictor),
    createSection("Predict a file", await createFilePredictor(model)),
  ];
}

function createRowPredictor(model, inputsByColumn) {
  const fields = [...inputsByColumn].map(([columnName, inputs]) => createColumnField(columnName, inputs));
  const resultContainer = createElement("div", { "aria-live": "polite" });
  const clearResult = () => setChildren(resultContainer);
  const readRow = () => Object.fromEntries(fields.map((field) => [field.name, field.getValue()]));

  async function predictRow() {
    clearResult();
    const row = readRow();
    const body = { model_id: model.id, rows: [row], explain: true };
    const response = await postRequest("/predict", body);
    const isStale = JSON.stringify(row) !== JSON.stringify(readRow());
    if (isStale) return;
    setChildren(
      resultContainer,
      createWarningList(describeFlags(response.flags)),
      createPredictionSummary(response),
      createExplanationTable(response),
      createCommandBlock(buildJsonCommand("/predict", body)),
    );
    resultContainer.scrollIntoView({ block: "nearest" });
  }

  const helpText = createMutedText("Numbers start at typical values. A blank is a missing value.");
  const fieldContainer = createElement("div", { class: "compact", oninput: clearResult }, createFieldGrid(fields));
  return [createForm("Predict", predictRow, helpText, fieldContainer), resultContainer];
}

/** Create the field for a column, from its model `inputs`: one if it is numeric, or one per category. */
function createColumnField(name, inputs) {
  const isNumeric = inputs[0].category === null;
  const control = isNumeric
    ? createElement("input", { value: roundForDisplay(inputs[0].fill), autocomplete: "off" })
    : createSelect({}, [["", ""], ...inputs.map(({ category }) => [category, category])]);

  function getValue() {
    if (control.value === "") return null;
    return isNumeric ? tryParseNumber(control.value) : control.value;
  }

  return { name, element: createLabelledControl(name, control), getValue };
}

/** Return one sentence per flag type, which names the flagged columns. */
function describeFlags(flags = []) {
  const flagsByType = Map.groupBy(flags, ({ type }) => type);
  return [...flagsByType].map(([type, flagsOfType]) => {
    const columnNames = flagsOfType.map(({ column }) => column).join(", ");
    return columnNames ? `${FLAG_DESCRIPTIONS[type]}: ${columnNames}.` : `${FLAG_DESCRIPTIONS[type]}.`;
  });
}

function formatInterval([low, high]) {
  return `${roundForDisplay(low)} to ${roundForDisplay(high)}`;
}

function createExplanationTable({ classes, explanations }) {
  const [effects] = explanations;
  if (!effects?.length) return null;
  const effectTitle = classes.length > 0 ? "Effect on the log-odds" : "Effect";
  const columns = [
    { title: "What drove it", renderCell: ({ feature }) => feature },
    { title: effectTitle, renderCell: ({ effect }) => roundForDisplay(effect), className: "number" },
  ];
  return createTable(columns, effects);
}

/** Create the summary of a one-row `response`: an abstention, a value with its interval, or a class. */
function createPredictionSummary(response) {
  const [prediction] = response.predictions;
  const probabilities = response.probabilities?.[0];
  const interval = response.intervals?.[0];
  let content;
  if (prediction === null) {
    content = createHeadline("Prediction", ABSTENTION_TEXT);
  } else if (probabilities) {
    content = [createHeadline("Predicted class", prediction), createProbabilityTable(response.classes, probabilities)];
  } else {
    const intervalText = interval ? createElement("p", {}, `90% interval ${formatInterval(interval)}`) : null;
    content = createHeadline("Predicted value", roundForDisplay(prediction), intervalText);
  }
  return createElement("div", { class: "result-summary" }, content);
}

function createHeadline(title, value, note) {
  const valueElement = createElement("p", { class: "headline" }, value);
  return createElement("div", {}, createElement("h2", {}, title), valueElement, note);
}

function createProbabilityTable(classes, probabilities) {
  const rows = classes.map((label, index) => ({ label, probability: probabilities[index] }));
  rows.sort((left, right) => right.probability - left.probability);
  const createBar = ({ probability }) => createElement("progress", { value: probability, "aria-hidden": "true" });
  const columns = [
    { title: "Class", renderCell: ({ label }) => label },
    { title: "Probability", renderCell: ({ probability }) => formatPercent(probability), className: "number" },
    { title: "", renderCell: createBar, className: "meter" },
  ];
  return createTable(columns, rows.slice(0, MAX_LISTED_CLASSES));
}

async function createFilePredictor(model) {
  const path = `/models/${model.id}/predict`;
  const resultContainer = createElement("div", { "aria-live": "polite" });
  const clearResult = () => setChildren(resultContainer);

  async function predictFile(formData, signal) {
    clearResult();
    const response = await postRequest(path, formData, { signal });
    const flagsByRow = Map.groupBy(response.flags, ({ row }) => row);
    const warnings = [...response.warnings];
    if (flagsByRow.size > 0) warnings.push(`${formatCount(flagsByRow.size, "row")} with a flag. The CSV has them all.`);

    const fileStem = formData.get("file").name.replace(/\.\w+$/, "");
    const fileName = buildFileName(fileStem, model.id, "predictions.csv");
    const downloadCsv = () => downloadFile(path, fileName, { method: "POST", body: formData, ...CSV_REQUEST_OPTIONS });
    const downloadLabel = `Save ${formatCount(response.predictions.length, "prediction")} (CSV)`;
    setChildren(
      resultContainer,
      createWarningList(warnings),
      createPredictionTable(response, flagsByRow),
      createActionBar(createButton(downloadLabel, downloadCsv, { class: "primary" })),
      createCommandBlock(buildMultipartCommand(path, formData)),
    );
  }

  const form = await createFileForm("TableUpload", "Drop new rows here", predictFile);
  for (const eventType of ["input", "drop"]) form.addEventListener(eventType, clearResult);
  return [form, resultContainer];
}

function createPredictionTable({ predictions, probabilities, intervals, classes, ids }, flagsByRow) {
  function formatPrediction(prediction) {
    if (prediction === null) return ABSTENTION_TEXT;
    return probabilities ? prediction : roundForDisplay(prediction);
  }

  function formatRowProbability(prediction, rowIndex) {
    return formatPercent(probabilities[rowIndex]?.[classes.indexOf(prediction)]);
  }

  function formatRowInterval(_, rowIndex) {
    const interval = intervals?.[rowIndex];
    return interval ? formatInterval(interval) : null;
  }

  const idColumns = Object.entries(ids).map(([name, values]) => ({
    title: name,
    renderCell: (_, rowIndex) => values[rowIndex],
  }));
  const uncertaintyColumn = probabilities
    ? { title: "Probability", renderCell: formatRowProbability, className: "number" }
    : { title: "90% interval", renderCell: formatRowInterval, className: "number" };
  const columns = [
    { title: "Row", renderCell: (_, rowIndex) => rowIndex + 1 },
    ...idColumns,
    { title: "Prediction", renderCell: formatPrediction },
    uncertaintyColumn,
    { title: "Flags", renderCell: (_, rowIndex) => describeFlags(flagsByRow.get(rowIndex)).join(" ") },
  ];
  return createTable(columns, predictions.slice(0, MAX_PREVIEW_ROWS));
}
