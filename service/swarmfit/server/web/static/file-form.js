// A file drop zone with the options for parsing the file. After an error response the file stays selected, and the
// fields that the message names are revealed.

import { getSchemas } from "./api.js";
import { createActionBar, createElement, createErrorMessage, createWarningList, setChildren } from "./dom.js";
import { collectValues, createCollapsedFields, createFields, omitProperties } from "./schema-fields.js";

/**
 * Create an upload form for the request schema `schemaName`. `uploadFile(formData, signal)` is called as soon as a
 * file is selected, and again when the form is submitted. A new upload aborts the one in progress.
 */
export async function createFileForm(schemaName, label, uploadFile) {
  const schemas = await getSchemas();
  const optionFields = createFields(omitProperties(schemas[schemaName].properties, "file"), { schemas });
  const collapsedOptions = createCollapsedFields("Reading options", optionFields);
  const messageContainer = createElement("div");
  const dropZoneTitle = createElement("strong", {}, label);
  const fileInput = createElement("input", {
    type: "file",
    "aria-label": label,
    onchange: () => selectFile(fileInput.files[0]),
  });
  const dropZone = createElement(
    "label",
    { class: "drop-zone", ondrop: (event) => selectFile(event.dataTransfer.files[0]) },
    fileInput,
    dropZoneTitle,
    createElement("small", {}, "or click to choose one. CSV, Excel, Parquet, Stata, SPSS, SAS, ARFF or JSON."),
  );
  const actionBar = createActionBar(createElement("button", { class: "primary" }, "Read the file"));
  const form = createElement(
    "form",
    { onsubmit: handleSubmit },
    dropZone,
    messageContainer,
    collapsedOptions.elements,
    actionBar,
  );
  let selectedFile;
  let uploadController;

  function selectFile(file) {
    if (!file) return;
    const previousFile = selectedFile;
    selectedFile = file;
    fileInput.value = ""; // so that selecting the same file after editing it fires another change event
    setChildren(dropZoneTitle, file.name);
    dropZone.classList.add("has-file");
    if (!previousFile || !optionFields.some(hasValue)) {
      form.requestSubmit();
      return;
    }
    uploadController?.abort();
    const warning =
      `These options were typed for ${previousFile.name}. ` + "Clear those that do not apply, and read the file.";
    setChildren(messageContainer, createWarningList([warning]));
    collapsedOptions.revealFields(hasValue);
  }

  async function handleSubmit(event) {
    event.preventDefault();
    if (!selectedFile) {
      fileInput.click();
      return;
    }
    const isDoubleClick = event.submitter && actionBar.ariaBusy;
    if (isDoubleClick) return;

    uploadController?.abort();
    uploadController = new AbortController();
    const { signal } = uploadController;
    setChildren(messageContainer);
    actionBar.ariaBusy = "true";
    try {
      await uploadFile(buildFormData(selectedFile, collectValues(optionFields)), signal);
    } catch (error) {
      if (signal.aborted) return;
      setChildren(messageContainer, createErrorMessage(error));
      collapsedOptions.revealFieldsInError(error);
    } finally {
      if (signal === uploadController.signal) actionBar.ariaBusy = null;
    }
  }

  return form;
}

function hasValue(field) {
  return field.element.control.value !== "";
}

function buildFormData(file, options) {
  const formData = new FormData();
  formData.append("file", file);
  for (const [name, value] of Object.entries(options)) {
    for (const item of [value].flat()) formData.append(name, item);
  }
  return formData;
}
