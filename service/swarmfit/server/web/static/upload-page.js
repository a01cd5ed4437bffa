// The home page, which uploads a table as a dataset.

import { postRequest } from "./api.js";
import { createElement, createMutedText, createPageHeader, navigateTo } from "./dom.js";
import { createFileForm } from "./file-form.js";

const WORKFLOW_STEPS = [
  ["1. Upload", "A row for each sample and a column to predict. You will see how it was read, and can correct it."],
  ["2. Ask", "For the most accurate model, or for a small panel of the features that matter."],
  ["3. Judge and use", "Read its score on rows it never saw, beside plain baselines. Then predict new rows."],
];

/** The latest upload, as `{datasetId, form}`. The form still holds the file, so it can resend it with other options. */
export let lastUpload;

export async function renderUploadPage() {
  const form = await createFileForm("Upload", "Drop a table here", async (formData, signal) => {
    const dataset = await postRequest("/datasets", formData, { signal });
    lastUpload = { datasetId: dataset.id, form };
    if (form.isConnected) navigateTo(`/datasets/${dataset.id}`);
  });
  const steps = WORKFLOW_STEPS.map(([title, text]) =>
    createElement("div", {}, createElement("h2", {}, title), createMutedText(text)),
  );
  return [createPageHeader("Start with a table"), form, createElement("section", { class: "steps" }, steps)];
}
