// The list pages of datasets, jobs, studies and models, and the delete button of one such resource.

import { getJson, sendRequest } from "./api.js";
import {
  createActionBar,
  createButton,
  createElement,
  createLink,
  createMutedText,
  createPageHeader,
  createSearchBox,
  createTable,
  navigateTo,
  saveQueryInUrl,
  setChildren,
} from "./dom.js";
import {
  formatHeldOutScore,
  formatInteger,
  formatTimestamp,
  getShortId,
  renderNameWithId,
  toSentenceCase,
} from "./formatting.js";

const STATUS_COLUMN = {
  title: "Status",
  renderCell: ({ status }) => createElement("span", { class: `status ${status}` }, toSentenceCase(status)),
};
const SCORE_COLUMN = {
  title: "Held-out score",
  renderCell: (resource) => (resource.cut_short ? "cut short" : formatHeldOutScore(resource)),
  className: "number",
};
const CREATED_COLUMN = {
  title: "Created",
  renderCell: (resource) => formatTimestamp(resource.created_at),
  className: "number muted",
};
const DELETE_PROMPTS = {
  datasets: { noun: "dataset", consequence: "Its jobs and models stay." },
  jobs: { noun: "job", consequence: "Its report goes with it. Its model stays." },
  studies: { noun: "study", consequence: "Its runs and its report go with it." },
  models: { noun: "model", consequence: "Whatever predicts with it will fail. Its job stays." },
};

/** Render a list page. `query` holds the filters, and the cursor of every page up to the current one. */
export async function renderListPage(collection, { query }) {
  const { items: datasets } = await getJson("/datasets?limit=500");
  const listContainer = createElement("div");

  function fetchPage(name) {
    if (name !== (query.get("name") ?? "")) query.delete("cursor");
    query.set("name", name);
    saveQueryInUrl(query);
    const apiQuery = new URLSearchParams(Object.fromEntries(query)); // keeps only the last cursor
    return getJson(`/${collection}?${apiQuery}`);
  }

  function createPageLink(text, cursors) {
    const pageQuery = new URLSearchParams(query);
    pageQuery.delete("cursor");
    for (const cursor of cursors) pageQuery.append("cursor", cursor);
    return createLink(`/${collection}?${pageQuery}`, text, { class: "button" });
  }

  function renderPage({ items, next: nextCursor }) {
    const cursors = query.getAll("cursor");
    const emptyText = query.get("name") ? "None has such a name." : `There are no ${collection} yet.`;
    const content = items.length > 0 ? createResourceTable(collection, items, datasets) : createMutedText(emptyText);
    const pagination = createActionBar(
      cursors.length > 0 && createPageLink("Newer", cursors.slice(0, -1)),
      nextCursor && createPageLink("Older", [...cursors, nextCursor]),
    );
    setChildren(listContainer, content, pagination);
  }

  const startLink =
    collection === "datasets" || datasets.length === 0
      ? createLink("/", "Upload a table", { class: "button primary" })
      : createLink("/datasets", "Start from a dataset", { class: "button" });
  return [
    createPageHeader(toSentenceCase(collection), null, startLink),
    createSearchBox("Search by name", fetchPage, renderPage, query.get("name") ?? ""),
    listContainer,
  ];
}

/** Create the table of `resources` from `collection`. `datasets` supplies the names for links to datasets. */
export function createResourceTable(collection, resources, datasets) {
  const nameColumn = {
    title: "Name",
    renderCell: (resource) => createLink(`/${collection}/${resource.id}`, renderNameWithId(resource)),
  };
  return createTable([nameColumn, ...getCollectionColumns(collection, datasets), CREATED_COLUMN], resources);
}

function getCollectionColumns(collection, datasets) {
  function createDatasetLink(id) {
    if (!id) return "–";
    const dataset = datasets.find((candidate) => candidate.id === id) ?? { id };
    return createLink(`/datasets/${id}`, renderNameWithId(dataset));
  }

  const datasetColumn = { title: "Dataset", renderCell: (resource) => createDatasetLink(resource.dataset_id) };
  const columnsByCollection = {
    datasets: [
      { title: "Target", renderCell: (dataset) => dataset.target_name },
      { title: "Rows", renderCell: (dataset) => formatInteger(dataset.rows), className: "number" },
      { title: "Features", renderCell: (dataset) => formatInteger(dataset.feature_count), className: "number" },
      { title: "Derived from", renderCell: (dataset) => createDatasetLink(dataset.derived_from) },
    ],
    jobs: [datasetColumn, STATUS_COLUMN, SCORE_COLUMN],
    studies: [
      { title: "Datasets", renderCell: (study) => study.datasets.map(({ name }) => name).join(", ") },
      { title: "Optimizers", renderCell: (study) => study.optimizers.join(", ") },
      STATUS_COLUMN,
    ],
    models: [datasetColumn, SCORE_COLUMN],
  };
  return columnsByCollection[collection];
}

export function createDeleteButton(collection, id, displayName) {
  const { noun, consequence } = DELETE_PROMPTS[collection];
  return createButton(`Delete the ${noun}`, async () => {
    if (!confirm(`Delete the ${noun} “${displayName}” (${getShortId(id)}) for good? ${consequence}`)) return;
    await sendRequest(`/${collection}/${id}`, { method: "DELETE" });
    navigateTo(`/${collection}`);
  });
}
