// The page of a job or a study: its progress while it runs, and its report once it has finished.

import { CSV_REQUEST_OPTIONS, downloadFile, getJson, postRequest, sendRequest, submitTask } from "./api.js";
import {
  createActionBar,
  createButton,
  createElement,
  createErrorMessage,
  createLink,
  createPageHeader,
} from "./dom.js";
import {
  buildFileName,
  formatPercent,
  getDisplayName,
  renderNameWithId,
  roundForDisplay,
  toSentenceCase,
} from "./formatting.js";
import { createDeleteButton } from "./list-page.js";

const INITIAL_POLL_INTERVAL_MS = 50;
const MAX_POLL_INTERVAL_MS = 1000;
const POLL_BACKOFF_FACTOR = 1.5;
const MIN_REDRAW_INTERVAL_MS = 1000;
const OUTAGE_MESSAGE = "The service does not answer. The work is kept, and this page will carry on by itself.";

/** The CSV downloads. One is offered if the task's result has its `resultField`. */
const CSV_EXPORTS = [
  { name: "features", title: "Features", resultField: "features" },
  { name: "held-out-predictions", title: "Held-out predictions", resultField: "held_out" },
  { name: "summary", title: "Summary", resultField: "summary" },
  { name: "runs", title: "Runs", resultField: "summary" },
];
const PAPER_TABLE_EXPORTS = [
  { name: "table.md", title: "Table (Markdown)" },
  { name: "table.tex", title: "Table (LaTeX)" },
];

const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));
const isFinished = (task) => !["queued", "running"].includes(task.status);

export async function renderTaskPage(collection, id, { signal, showContent }) {
  const path = `/${collection}/${id}`;
  let task = await getJson(path);
  if (!isFinished(task)) {
    const progressView = createProgressView(path, task);
    showContent(progressView.elements);
    task = await pollUntilFinished(path, progressView, signal);
  }
  if (task.result) return renderReport(collection, task);

  const deleteButton = createDeleteButton(collection, id, getDisplayName(task));
  const explanation = task.error
    ? createErrorMessage({ message: task.error })
    : createElement("p", {}, "It was cancelled before it had a result.");
  return [createPageHeader(renderNameWithId(task), toSentenceCase(task.status), deleteButton), explanation];
}

/** Fetch the task's HTML report, and add the download, navigation and delete buttons. */
async function renderReport(collection, task) {
  const path = `/${collection}/${task.id}`;
  const response = await sendRequest(`${path}/report`);
  // The server escapes the report's text, and DOMParser runs no scripts.
  const reportDocument = new DOMParser().parseFromString(await response.text(), "text/html");
  const article = reportDocument.querySelector("article");
  const reportTitle = article.querySelector("h1").textContent;

  function createDownloadButton(text, subpath, fileSuffix, { attributes, requestOptions } = {}) {
    const fileName = buildFileName(reportTitle, task.id, fileSuffix);
    return createButton(text, () => downloadFile(`${path}/${subpath}`, fileName, requestOptions), attributes);
  }

  function createFigureButton(figureName, extension) {
    const formatName = extension.toUpperCase();
    const figureFile = `${figureName}.${extension}`;
    const attributes = { class: "link-button", "aria-label": `Save the ${figureName} figure as ${formatName}` };
    return createDownloadButton(formatName, `figures/${figureFile}`, figureFile, { attributes });
  }

  function createCsvButton({ name, title }) {
    return createDownloadButton(`${title} (CSV)`, name, `${name}.csv`, { requestOptions: CSV_REQUEST_OPTIONS });
  }

  for (const figure of article.querySelectorAll("figure")) {
    const buttons = ["svg", "png"].map((extension) => createFigureButton(figure.dataset.figure, extension));
    figure.querySelector("figcaption").append(" ", createElement("span", { class: "figure-downloads" }, buttons));
  }
  const reportButton = createDownloadButton("Save the report", "report", "report.html");
  article.querySelector("header").append(createActionBar(reportButton));
  article.querySelector(".next-steps")?.append(createNextStepActions(task));

  const exportButtons = CSV_EXPORTS.filter(({ resultField }) => task.result[resultField]).map(createCsvButton);
  if (task.result.summary) {
    exportButtons.push(...PAPER_TABLE_EXPORTS.map(({ name, title }) => createDownloadButton(title, name, name)));
  }
  const deleteButton = createDeleteButton(collection, task.id, reportTitle);
  return [article, createElement("section", {}, createActionBar(exportButtons, deleteButton))];
}

function createNextStepActions(job) {
  const hasPanel = job.kind === "feature_selection" && job.status === "succeeded";
  const submitPanelJob = () => submitTask("jobs", { dataset_id: job.dataset_id, features: { job_id: job.id } });
  return createActionBar(
    job.model_id && createLink(`/models/${job.model_id}`, "Predict", { class: "button primary" }),
    hasPanel && createButton("Fit the most accurate model to this panel", submitPanelJob),
    createLink(`/datasets/${job.dataset_id}`, "Back to the dataset", { class: "button" }),
  );
}

/**
 * Poll the task until it finishes and return it, or throw once `signal` is aborted.
 * Short polls hold no connection open, which matters because a browser allows only six per host across its tabs.
 */
async function pollUntilFinished(path, progressView, signal) {
  let intervalMs = INITIAL_POLL_INTERVAL_MS;
  while (true) {
    await sleep(intervalMs);
    signal.throwIfAborted();
    try {
      const task = await getJson(path);
      progressView.update(task);
      if (isFinished(task)) return task;
    } catch (error) {
      if (error.status === 404) throw error;
      progressView.setStatusText(error.status ? error.message : OUTAGE_MESSAGE);
    }
    intervalMs = Math.min(POLL_BACKOFF_FACTOR * intervalMs, MAX_POLL_INTERVAL_MS);
  }
}

function createProgressView(path, initialTask) {
  const progressBar = createElement("progress", { "aria-label": "Progress" });
  const statusLine = createElement("p");
  const convergenceImage = createElement("img", { alt: "The best fitness so far", hidden: true });
  let isRedrawing = false;

  function setStatusText(text) {
    statusLine.textContent = text;
  }

  async function redrawConvergence() {
    isRedrawing = true;
    try {
      const response = await sendRequest(`${path}/figures/convergence.svg`);
      const image = await response.blob();
      URL.revokeObjectURL(convergenceImage.src);
      convergenceImage.src = URL.createObjectURL(image);
      convergenceImage.hidden = false;
    } catch {
      // Polling reports errors in the status line.
    }
    await sleep(MIN_REDRAW_INTERVAL_MS);
    isRedrawing = false;
  }

  function update(task) {
    progressBar.value = task.progress.fraction;
    setStatusText(describeProgress(task));
    if (task.progress.best_fitness != null && !isFinished(task) && !isRedrawing) redrawConvergence();
  }

  const cancelButton = createButton("Cancel", () => postRequest(`${path}/cancel`));
  const subtitle = "You can leave this page. The work goes on.";
  const header = createPageHeader(renderNameWithId(initialTask), subtitle, cancelButton);
  const elements = [header, progressBar, statusLine, createElement("figure", {}, convergenceImage)];
  update(initialTask);
  return { elements, update, setStatusText };
}

function describeProgress(task) {
  if (isFinished(task)) return "Drawing the figures…";
  if (task.status === "queued") return "Waiting for a free worker";
  const { fraction, best_fitness: bestFitness } = task.progress;
  const fitnessText = bestFitness == null ? "" : ` · best fitness ${roundForDisplay(bestFitness)}`;
  return `${formatPercent(fraction)} done${fitnessText}`;
}
