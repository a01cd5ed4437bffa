// The editor of a dataset's column roles. Datasets are immutable, so saving derives a new dataset.

import { getSchemas, postRequest } from "./api.js";
import {
  createElement,
  createForm,
  createMutedText,
  createSearchBox,
  createSelect,
  createTable,
  navigateTo,
  renderInlineCode,
  setChildren,
} from "./dom.js";
import { describeTarget, formatCount, formatInteger, matchesSearch, roundForDisplay } from "./formatting.js";
import { collectValues, createCollapsedFields, createFields, omitProperties } from "./schema-fields.js";

const MAX_VISIBLE_COLUMNS = 25;
const ROLE_OPTIONS = [
  ["numeric", "Numeric feature"],
  ["categorical", "Categorical feature"],
  ["target", "Target"],
  ["group", "Group (subject)"],
  ["ignore", "Ignored"],
];
const MULTI_COLUMN_ROLES = ["ignore", "numeric", "categorical"];
/** The request value of each single-column role when its column is given another role and none replaces it. */
const UNASSIGNED_ROLE_VALUES = { target: null, group: "none" };

/**
 * Create the editor, as `{element, saveChanges}`. `saveChanges(overrides)` resolves to the id of a dataset that has
 * all pending changes and the request fields in `overrides`: `dataset` itself if there are none, or a derived one.
 */
export async function createColumnRoleEditor(dataset) {
  const columns = listColumns(dataset);
  const changedRoles = new Map();
  const tableContainer = createElement("div");
  const schemas = await getSchemas();
  const { properties } = schemas.DatasetRequest;
  const context = { schemas, initialValues: getInitialOptions(dataset), columnNames: columns.map(({ name }) => name) };
  const optionFields = createFields(omitProperties(properties, "target", "group", "ignore", "numeric"), context);
  const collapsedOptions = createCollapsedFields("More options", optionFields);
  const initialOptions = collectValues(optionFields);

  function createRoleSelect({ name, role }) {
    function handleChange({ target: select }) {
      if (select.value === role) changedRoles.delete(name);
      else changedRoles.set(name, select.value);
    }

    const attributes = { "aria-label": `Role of ${name}`, onchange: handleChange };
    return createSelect(attributes, ROLE_OPTIONS, changedRoles.get(name) ?? role);
  }

  function renderColumns(matches) {
    const tableColumns = [
      { title: "Name", renderCell: (column) => column.name },
      { title: "Role", renderCell: createRoleSelect },
      { title: "Holds", renderCell: (column) => column.description, className: "muted" },
    ];
    const hiddenCount = matches.length - MAX_VISIBLE_COLUMNS;
    setChildren(
      tableContainer,
      createTable(tableColumns, matches.slice(0, MAX_VISIBLE_COLUMNS)),
      hiddenCount > 0 && createMutedText(`${formatCount(hiddenCount, "more column")}. Find one by its name.`),
    );
  }

  async function saveChanges(overrides) {
    const currentOptions = collectValues(optionFields);
    const hasChanges = changedRoles.size > 0 || JSON.stringify(currentOptions) !== JSON.stringify(initialOptions);
    if (!hasChanges && !overrides) return dataset.id;

    // A derived dataset inherits omitted options, so an option that the user cleared must be reset explicitly.
    const options = {};
    for (const [name, value] of Object.entries(initialOptions)) {
      options[name] = Array.isArray(value) ? [] : (properties[name].default ?? null);
    }
    Object.assign(options, currentOptions);
    try {
      const roles = applyRoleChanges(changedRoles, dataset, options);
      const derivedDataset = await postRequest(`/datasets/${dataset.id}/derive`, {
        ...options,
        ...roles,
        ...overrides,
      });
      return derivedDataset.id;
    } catch (error) {
      collapsedOptions.revealFieldsInError(error);
      throw error;
    }
  }

  async function deriveDataset() {
    const id = await saveChanges();
    if (id === dataset.id) throw new Error("Change a column's role first.");
    navigateTo(`/datasets/${id}`);
  }

  const findColumns = (searchText) => columns.filter(({ name }) => matchesSearch(name, searchText));
  // The search box renders the table, so it is created even when it is not shown.
  const searchBox = createSearchBox("Find a column", findColumns, renderColumns);
  const element = createForm(
    "Save as a new dataset",
    deriveDataset,
    columns.length > MAX_VISIBLE_COLUMNS && searchBox,
    tableContainer,
    collapsedOptions.elements,
  );
  return { element, saveChanges };
}

function getInitialOptions(dataset) {
  const options = new URLSearchParams();
  for (const [name, value] of Object.entries(dataset.roles)) {
    if (!value) continue;
    for (const item of [value].flat()) options.append(name, item);
  }
  options.delete("task"); // a different target may need a different task
  return options;
}

/** Return `{name, role, description}` for every column: the target, the group, ignored columns, then features. */
function listColumns({ target, group, ignored, features }) {
  const guessNote = target.guessed ? ". Its role is a guess." : "";
  const columns = [{ name: target.name, role: "target", description: describeTarget(target) + guessNote }];
  if (group?.name && !features.some(({ name }) => name === group.name)) {
    columns.push({ name: group.name, role: "group", description: formatCount(group.count, "subject") });
  }
  for (const { name, reason } of ignored) {
    columns.push({ name, role: "ignore", description: renderInlineCode(reason) });
  }
  for (const feature of features) {
    columns.push({ name: feature.name, role: feature.type, description: describeFeature(feature) });
  }
  return columns;
}

function describeFeature({ mean, categories, missing: missingCount }) {
  const summary = categories
    ? formatCount(categories.length, "category", "categories")
    : `mean ${roundForDisplay(mean)}`;
  return missingCount ? `${summary}, ${formatInteger(missingCount)} missing` : summary;
}

/** Return the role fields of a derive request: the roles in `options` or `dataset`, updated with `changedRoles`. */
function applyRoleChanges(changedRoles, dataset, options) {
  const getAssignedColumns = (role) => [...changedRoles.keys()].filter((name) => changedRoles.get(name) === role);
  const roles = {};
  for (const role of MULTI_COLUMN_ROLES) {
    const reassignedColumns = dataset.roles[role].filter((name) => changedRoles.has(name));
    const currentColumns = options[role] ?? dataset.roles[role];
    const remainingColumns = currentColumns.filter((name) => !reassignedColumns.includes(name));
    roles[role] = [...remainingColumns, ...getAssignedColumns(role)];
  }

  const currentValues = { target: dataset.target.name, group: dataset.roles.group };
  for (const [role, currentValue] of Object.entries(currentValues)) {
    const assignedColumns = getAssignedColumns(role);
    if (assignedColumns.length > 1) throw new Error(`Only one column can be the ${role}.`);
    const isReassigned = changedRoles.has(dataset[role]?.name);
    const fallbackValue = isReassigned ? UNASSIGNED_ROLE_VALUES[role] : currentValue;
    roles[role] = assignedColumns[0] ?? fallbackValue;
  }
  return roles;
}
