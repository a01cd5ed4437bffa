// Form fields generated from the API's JSON schemas. A blank field is omitted from the request, so its default applies.

import { createDisclosure, createElement, createSelect, renderInlineCode, setChildren } from "./dom.js";
import { matchesSearch, toSentenceCase } from "./formatting.js";
import { createSearchPicker } from "./pickers.js";
import { describeExpectedInput, formatValue, parseValue } from "./value-parsing.js";

/** The request properties whose values are column names. */
const COLUMN_LIST_PROPERTIES = ["features", "keep", "include", "categorical"];

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {HTMLElement} element
 * @property {() => any} getValue Returns the parsed value, or undefined if the field is blank.
 * @property {(value: any) => void} showDefault Displays the value that applies while the field is blank.
 */

/**
 * @typedef {object} FormContext
 * @property {object} schemas The API's JSON schemas, by name.
 * @property {URLSearchParams} [initialValues] The initial text of the controls, by dotted path.
 * @property {string[]} [columnNames] The options of the column pickers.
 */

/**
 * Create a field for every schema in `properties`. A control's name is its dotted path, such as `budget.seconds`.
 * @param {FormContext} context
 * @returns {Field[]}
 */
export function createFields(properties, context, pathPrefix = "") {
  return Object.entries(properties).map(([name, schema]) => {
    const variants = resolveVariants(schema, context.schemas);
    const path = pathPrefix + name;
    const initialValues = context.initialValues?.getAll(path) ?? [];
    if (variants[0].properties) {
      return createObjectField(name, schema, createFields(variants[0].properties, context, `${path}.`));
    }
    if (context.columnNames && COLUMN_LIST_PROPERTIES.includes(name)) {
      return createColumnListField(name, schema, initialValues, context.columnNames);
    }
    return createSingleControlField(name, schema, createControl(path, variants, initialValues));
  });
}

/** Return the non-null `anyOf` alternatives of `schema`, with references resolved. */
function resolveVariants(schema, schemas) {
  const variants = (schema.anyOf ?? [schema]).filter((variant) => variant.type !== "null");
  return variants.map((variant) => {
    const referencedName = variant.$ref?.split("/").pop();
    return schemas[referencedName] ?? variant;
  });
}

/** Return the values of the `fields` that are neither hidden nor blank, by name. */
export function collectValues(fields) {
  const visibleFields = fields.filter(({ element }) => !element.hidden);
  const entries = visibleFields.map((field) => [field.name, field.getValue()]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function createFieldGrid(fields) {
  const elements = fields.map(({ element }) => element);
  return createElement("div", { class: "fields" }, elements);
}

export function createLabelledControl(title, control, helpText) {
  return createElement(
    "label",
    { class: "field" },
    createElement("span", {}, title),
    control,
    helpText && createElement("small", {}, renderInlineCode(helpText)),
  );
}

export function omitProperties(properties, ...names) {
  return Object.fromEntries(Object.entries(properties).filter(([name]) => !names.includes(name)));
}

/**
 * Put `fields` in a collapsed disclosure. `revealFields(predicate)` moves the matching fields out of it and focuses
 * the first; `revealFieldsInError(error)` does so for the fields that the error message names in backticks.
 */
export function createCollapsedFields(title, fields) {
  const revealedGrid = createFieldGrid([]);

  function revealFields(predicate) {
    const elements = fields.filter(predicate).map(({ element }) => element);
    revealedGrid.append(...elements);
    elements[0]?.querySelector("input, select, textarea").focus();
  }

  function revealFieldsInError({ message }) {
    revealFields(({ name }) => message.includes(`\`${name}\``));
  }

  const elements = [revealedGrid, createDisclosure(title, createFieldGrid(fields))];
  return { elements, revealFields, revealFieldsInError };
}

function createObjectField(name, schema, childFields) {
  function getValue() {
    const values = collectValues(childFields);
    return Object.keys(values).length > 0 ? values : undefined;
  }

  function showDefault(defaults) {
    for (const field of childFields) field.showDefault(defaults?.[field.name]);
  }

  const legend = createElement("legend", {}, toSentenceCase(name));
  const helpText = createElement("small", {}, renderInlineCode(schema.description ?? ""));
  const element = createElement("fieldset", {}, legend, helpText, createFieldGrid(childFields));
  return { name, element, getValue, showDefault };
}

function createColumnListField(name, schema, initialColumnNames, columnNames) {
  const toOption = (columnName) => ({ value: columnName, title: columnName });
  const findOptions = (searchText) =>
    columnNames.filter((columnName) => matchesSearch(columnName, searchText)).map(toOption);
  const picker = createSearchPicker(name, schema.description, initialColumnNames.map(toOption), findOptions);

  function getValue() {
    const selectedNames = picker.getSelectedValues();
    return selectedNames.length > 0 ? selectedNames : undefined;
  }

  return { name, element: picker.element, getValue, showDefault() {} };
}

function createSingleControlField(name, schema, { control, parseText }) {
  const title = toSentenceCase(name);
  const initialPlaceholder = control.placeholder ?? "default";

  function getValue() {
    return control.value.trim() === "" ? undefined : parseText(control.value, title);
  }

  function showDefault(resolvedValue) {
    // The service echoes an entered value, so `resolvedValue` is the default only while the control is blank.
    const defaultText = control.value === "" ? formatValue(resolvedValue) : "";
    const placeholder = defaultText ? `default: ${defaultText}` : initialPlaceholder;
    if (control instanceof HTMLSelectElement) setChildren(control.options[0], placeholder);
    else control.placeholder = placeholder;
  }

  return { name, element: createLabelledControl(title, control, schema.description), getValue, showDefault };
}

/** Return `{control, parseText}`: a select for an enum or boolean, a textarea for a string list, or else an input. */
function createControl(path, variants, initialValues) {
  const [variant] = variants;
  const parseText = (text, title) => parseValue(text, variants, title);

  const choices = variant.type === "boolean" ? (variant.enum ?? [true, false]) : variant.enum;
  const isMap = ({ type, properties }) => type === "object" && !properties; // a map has no text form
  if (choices && variants.slice(1).every(isMap)) {
    const options = choices.map((choice) => [String(choice), String(choice)]);
    return { control: createSelect({ name: path }, [["", "default"], ...options], initialValues[0]), parseText };
  }
  if (variant.items?.type === "string" && !variant.items.enum) {
    const attributes = { name: path, rows: 2, placeholder: "one on each line" };
    const splitLines = (text) => text.split("\n").filter(Boolean);
    return { control: createElement("textarea", attributes, initialValues.join("\n")), parseText: splitLines };
  }
  const control = createElement("input", {
    name: path,
    value: initialValues[0],
    placeholder: describeExpectedInput(variants),
    autocomplete: "off",
    spellcheck: "false",
  });
  return { control, parseText };
}
