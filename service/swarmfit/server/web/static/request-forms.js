// The forms that submit a job or a study. The service resolves the default of every blank field, and the URL stores
// the entered values.

import { getJson, getSchemas, postRequest, submitTask } from "./api.js";
import {
  createDisclosure,
  createElement,
  createErrorMessage,
  createForm,
  createMutedText,
  createPageHeader,
  createSelect,
  saveQueryInUrl,
  setChildren,
} from "./dom.js";
import { getShortId, JOB_KINDS, renderNameWithId } from "./formatting.js";
import { createOptionGroup, createSearchPicker } from "./pickers.js";
import {
  collectValues,
  createFieldGrid,
  createFields,
  createLabelledControl,
  omitProperties,
} from "./schema-fields.js";

const BASIC_FIELDS = ["name", "preset", "repeats"];
const BINARY_CLASSIFICATION_FIELDS = ["positive_class", "threshold"];
/** The fields that, with the job kind, determine which other fields apply. */
const CONTROLLING_FIELDS = ["preset", "model"];
/** The request properties that have dedicated controls instead of generated fields. */
const CUSTOM_PROPERTIES = ["kind", "dataset_id", "dataset_ids", "optimizer", "optimizers"];
const DEFAULT_STUDY_OPTIMIZERS = ["gwo", "pso", "random"];

export async function renderJobForm(datasetId, { query }) {
  const { dataset, context, optimizerFields } = await loadFormInputs(datasetId, query);
  const optimizerOptions = [["", "default"], ...optimizerFields.map(({ name, title }) => [name, title])];
  const optimizerSelect = createSelect({ name: "optimizer" }, optimizerOptions, query.get("optimizer"));
  const fieldsByOptimizer = new Map(optimizerFields.map((field) => [field.name, field]));
  let defaultOptimizerName;

  /** Show only the active optimizer's fieldset, and return its value, or undefined if everything is a default. */
  function syncOptimizerSelection() {
    const activeField = fieldsByOptimizer.get(optimizerSelect.value || defaultOptimizerName);
    for (const field of optimizerFields) field.element.hidden = field !== activeField;
    if (optimizerSelect.value) return activeField.getValue();
    const optimizer = activeField?.getValue() ?? {};
    const hasParameters = Object.keys(optimizer).some((key) => key !== "name");
    return hasParameters ? optimizer : undefined;
  }

  const form = await createRequestForm({
    collection: "jobs",
    submitLabel: "Start the job",
    schema: context.schemas.JobRequest,
    dataset,
    context,
    optimizerFields,
    extraBasicFields: [{ element: createLabelledControl("Optimizer", optimizerSelect) }],
    getCustomValues: () => ({ dataset_id: dataset.id, optimizer: syncOptimizerSelection() }),
    onPresetResolved({ optimizer }) {
      defaultOptimizerName = optimizer.name;
      setChildren(optimizerSelect.options[0], `default: ${fieldsByOptimizer.get(optimizer.name).title}`);
    },
    onRequestResolved(settings) {
      fieldsByOptimizer.get(settings.optimizer.name).showDefault(settings.optimizer);
      return settings;
    },
  });
  return [createPageHeader("Start a job", ["On ", renderNameWithId(dataset)]), form];
}

export async function renderStudyForm(datasetId, { query }) {
  const { dataset, context, optimizerFields } = await loadFormInputs(datasetId, query);
  const getQueryValues = (name, defaults) => (query.has(name) ? query.getAll(name) : defaults);

  const initialOptimizers = getQueryValues("optimizers", DEFAULT_STUDY_OPTIMIZERS);
  const optimizerOptions = optimizerFields.map(({ name, title }) => ({ value: name, title: name, description: title }));
  const optimizerGroup = createOptionGroup("Optimizers", "checkbox", "optimizers", initialOptimizers, optimizerOptions);

  const loadDataset = (id) => (id === dataset.id ? dataset : getJson(`/datasets/${id}`));
  const initialDatasets = await Promise.all(getQueryValues("datasets", [dataset.id]).map(loadDataset));
  const datasetPicker = createSearchPicker("datasets", null, initialDatasets.map(toDatasetOption), findDatasetOptions);

  /** Show only the selected optimizers' fieldsets, and return their values. */
  function syncOptimizerSelection() {
    const selectedNames = optimizerGroup.getSelectedValues();
    for (const { name, element } of optimizerFields) element.hidden = !selectedNames.includes(name);
    return optimizerFields.filter(({ element }) => !element.hidden).map((field) => field.getValue());
  }

  const form = await createRequestForm({
    collection: "studies",
    submitLabel: "Start the study",
    schema: context.schemas.StudyRequest,
    dataset,
    context,
    optimizerFields,
    leadingElements: [optimizerGroup.element, datasetPicker.element],
    getCustomValues: () => ({ dataset_ids: datasetPicker.getSelectedValues(), optimizers: syncOptimizerSelection() }),
    onRequestResolved({ settings, entries }) {
      for (const optimizer of settings.optimizers) {
        optimizerFields.find(({ name }) => name === optimizer.name).showDefault(optimizer);
      }
      return { ...entries[0].settings, repeats: settings.repeats };
    },
  });
  const subtitle = "Each one runs many times, on the same seeds and the same budget.";
  return [createPageHeader("Compare optimizers", subtitle), form];
}

function toDatasetOption(dataset) {
  const targetName = dataset.target_name ?? dataset.target.name; // a list item, or a full dataset
  return { value: dataset.id, title: dataset.name, description: `${getShortId(dataset.id)} · ${targetName}` };
}

async function findDatasetOptions(name) {
  const { items } = await getJson(`/datasets?${new URLSearchParams({ name })}`);
  return items.map(toDatasetOption);
}

async function loadFormInputs(datasetId, initialValues) {
  const [dataset, optimizers, schemas] = await Promise.all([
    getJson(`/datasets/${datasetId}`),
    getJson("/optimizers"),
    getSchemas(),
  ]);
  const context = { schemas, initialValues, columnNames: dataset.features.map(({ name }) => name) };
  const optimizerFields = optimizers.items.map((optimizer) => createOptimizerField(optimizer, context));
  return { dataset, context, optimizerFields };
}

/** Create the fieldset of one optimizer's parameters, as a Field that also has the optimizer's `title`. */
function createOptimizerField({ name, title, source, parameters }, context) {
  const properties = Object.fromEntries(parameters.map((parameter) => [parameter.name, parameter]));
  const parameterFields = createFields(properties, context, `${name}.`);
  const legend = createElement("legend", {}, title);
  return {
    name,
    title,
    element: createElement(
      "fieldset",
      {},
      legend,
      createElement("small", {}, source),
      createFieldGrid(parameterFields),
    ),
    getValue: () => ({ name, ...collectValues(parameterFields) }),
    showDefault(defaults) {
      for (const field of parameterFields) field.showDefault(defaults[field.name]);
    },
  };
}

/**
 * Create a form with the fields that jobs and studies share. The callbacks supply what differs between the two:
 * - `getCustomValues()` returns the request's dataset and optimizer properties.
 * - `onPresetResolved(settings)` receives the job settings that the kind and CONTROLLING_FIELDS alone resolve to.
 * - `onRequestResolved(response)` receives the whole resolved request, and returns the settings to show as defaults.
 */
async function createRequestForm({
  collection,
  submitLabel,
  schema,
  dataset,
  context,
  optimizerFields,
  leadingElements = [],
  extraBasicFields = [],
  getCustomValues,
  onPresetResolved,
  onRequestResolved,
}) {
  const fields = createFields(omitProperties(schema.properties, ...CUSTOM_PROPERTIES), context);
  const basicFields = fields.filter(({ name }) => BASIC_FIELDS.includes(name));
  const advancedFields = fields.filter(({ name }) => !BASIC_FIELDS.includes(name));
  const controllingFields = fields.filter(({ name }) => CONTROLLING_FIELDS.includes(name));
  const kindGroup = createKindGroup(context.initialValues.get("kind"));
  const getKind = () => kindGroup.getSelectedValues()[0];
  const buildRequest = () => ({ kind: getKind(), ...getCustomValues(), ...collectValues(fields) });
  const errorContainer = createElement("div", { class: "validation-error" });
  let latestRefreshId = 0;

  /** Hide the fields that do not apply, and show the service's default in every blank field. */
  async function refreshDefaults() {
    latestRefreshId += 1;
    const refreshId = latestRefreshId;
    const isStale = () => refreshId !== latestRefreshId;
    try {
      // Resolve the controlling fields alone first, because the other fields may hold values that no longer apply.
      const presetRequest = { dataset_id: dataset.id, kind: getKind(), ...collectValues(controllingFields) };
      const presetSettings = await postRequest("/jobs/settings", presetRequest);
      if (isStale()) return;
      for (const { name, element } of advancedFields) element.hidden = !isFieldApplicable(name, presetSettings);
      onPresetResolved?.(presetSettings);

      const response = await postRequest(`/${collection}/settings`, buildRequest());
      if (isStale()) return;
      const settings = { ...onRequestResolved(response), seed: null }; // submission draws a new seed
      for (const field of fields) field.showDefault(settings[field.name]);
      setChildren(errorContainer);
    } catch (error) {
      if (!isStale()) setChildren(errorContainer, createErrorMessage(error));
    }
  }

  const advancedSettings = createDisclosure(
    "Advanced settings",
    createMutedText("A blank field shows what will be used."),
    createFieldGrid(advancedFields),
    optimizerFields.map(({ element }) => element),
  );
  const prefilledNames = [...context.initialValues.keys()].map((path) => path.split(".")[0]);
  advancedSettings.open = advancedFields.some(({ name }) => prefilledNames.includes(name));

  const form = createForm(
    submitLabel,
    () => submitTask(collection, buildRequest()),
    kindGroup.element,
    leadingElements,
    createFieldGrid([...basicFields, ...extraBasicFields]),
    advancedSettings,
  );
  form.append(errorContainer);
  form.addEventListener("change", refreshDefaults);
  for (const eventType of ["input", "change"]) {
    form.addEventListener(eventType, () => saveQueryInUrl(new FormData(form)));
  }
  await refreshDefaults();
  return form;
}

function createKindGroup(initialKind) {
  const options = Object.entries(JOB_KINDS).map(([kind, { title, purpose }]) => ({
    value: kind,
    title,
    description: purpose,
  }));
  return createOptionGroup("What to do", "radio", "kind", [initialKind ?? options[0].value], options);
}

function isFieldApplicable(name, settings) {
  if (BINARY_CLASSIFICATION_FIELDS.includes(name) && settings.positive_class === null) return false;
  return name in settings;
}
