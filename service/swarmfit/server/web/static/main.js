// The client-side router, which renders the page that the URL fragment names.

import { renderDatasetPage } from "./dataset-page.js";
import { createElement, createErrorMessage, createPageHeader, setChildren } from "./dom.js";
import { renderListPage } from "./list-page.js";
import { renderModelPage } from "./model-page.js";
import { renderJobForm, renderStudyForm } from "./request-forms.js";
import { renderTaskPage } from "./task-page.js";
import { renderUploadPage } from "./upload-page.js";

/** `render` takes the capture groups of `pattern`, then `{query, signal, showContent}`, and resolves to elements. */
const ROUTES = [
  { pattern: /^\/?$/, render: renderUploadPage },
  { pattern: /^\/(datasets|jobs|studies|models)$/, render: renderListPage },
  { pattern: /^\/datasets\/(\w+)$/, render: renderDatasetPage },
  { pattern: /^\/datasets\/(\w+)\/job$/, render: renderJobForm },
  { pattern: /^\/datasets\/(\w+)\/study$/, render: renderStudyForm },
  { pattern: /^\/(jobs|studies)\/(\w+)$/, render: renderTaskPage },
  { pattern: /^\/models\/(\w[\w.-]*)$/, render: renderModelPage },
];

const mainElement = document.querySelector("main");
let navigationController;

async function renderCurrentRoute() {
  navigationController?.abort();
  navigationController = new AbortController();
  const { signal } = navigationController;
  const [path, queryString] = location.hash.slice(1).split("?");

  function showContent(elements) {
    if (signal.aborted) return;
    setChildren(mainElement, elements);
    mainElement.focus({ preventScroll: true });
    const pageTitle = mainElement.querySelector("h1")?.textContent;
    document.title = pageTitle ? `${pageTitle} · swarmfit` : "swarmfit";
  }

  const sectionHash = `#/${path.split("/")[1]}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === sectionHash ? "page" : null;
  }
  showContent(createElement("p", { class: "muted loading" }, "Loading…"));
  try {
    const route = ROUTES.find(({ pattern }) => pattern.test(path));
    if (!route) throw new Error("There is no page at this address.");
    const pathParameters = path.match(route.pattern).slice(1);
    const query = new URLSearchParams(queryString);
    showContent(await route.render(...pathParameters, { query, signal, showContent }));
  } catch (error) {
    showContent([createPageHeader("This page cannot be shown"), createErrorMessage(error)]);
  }
}

// By default, a browser navigates to a file that is dropped outside a drop zone.
for (const eventType of ["dragover", "drop"]) {
  addEventListener(eventType, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
addEventListener("hashchange", renderCurrentRoute);
renderCurrentRoute();
