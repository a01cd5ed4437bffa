// Conversion between the text of a form control and JSON values. `variants` are a JSON schema's `anyOf` alternatives.

const NUMBER_PATTERN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
/** An integer with thousands separators, such as 1,000 or 1 000. */
const GROUPED_DIGITS_PATTERN = /^[1-9]\d{0,2}([,.\s'_]\d{3})+$/;
const DISJUNCTION_FORMAT = new Intl.ListFormat("en-GB", { type: "disjunction" });

/** Return `text` as a number if it is a finite decimal literal. Other text is returned for the API to validate. */
export function tryParseNumber(text) {
  const number = Number(text);
  return NUMBER_PATTERN.test(text.trim()) && Number.isFinite(number) ? number : text;
}

/** Parse `text` as the first of `variants` that accepts it, or throw an error that names `fieldTitle`. */
export function parseValue(text, variants, fieldTitle) {
  if (variants.some(isFreeText)) return text;
  for (const variant of variants) {
    const value = parseWithSchema(text.trim(), variant);
    if (value !== undefined) return value;
  }
  throw new Error(`${fieldTitle} is “${text}”, but must be ${describeExpectedInput(variants)}.`);
}

/** Describe the text that `variants` accept, such as "auto or a number". The description of free text is empty. */
export function describeExpectedInput(variants) {
  if (variants.some(isFreeText)) return "";
  return DISJUNCTION_FORMAT.format(new Set(variants.flatMap(describeSchema)));
}

/** Format a JSON value as a user would enter it. */
export function formatValue(value) {
  if (value == null) return "";
  if (Array.isArray(value)) return value.join(" ");
  if (typeof value === "object") return Object.entries(value).flat().join(" ");
  return String(value);
}

/** Return the values that an enum, const or boolean `schema` allows, or undefined for any other schema. */
function getLiteralValues(schema) {
  if (schema.enum) return schema.enum;
  if ("const" in schema) return [schema.const];
  return schema.type === "boolean" ? [true, false] : undefined;
}

function isFreeText(schema) {
  return schema.type === "string" && !getLiteralValues(schema);
}

/** Return the value that `text` denotes under `schema`, or undefined if it is invalid. */
function parseWithSchema(text, schema) {
  const literals = getLiteralValues(schema);
  if (literals) return literals.find((literal) => String(literal).toLowerCase() === text.toLowerCase());
  if (schema.items) {
    const items = text.split(/[\s,;]+/).map((itemText) => parseWithSchema(itemText, schema.items));
    return items.includes(undefined) ? undefined : items;
  }
  if (schema.properties) {
    const [name, valueText = ""] = text.toLowerCase().split(/[\s:=]+/);
    if (!Object.hasOwn(schema.properties, name)) return undefined;
    const value = parseWithSchema(valueText, schema.properties[name]);
    return value === undefined ? undefined : { [name]: value };
  }

  const hasGroupedDigits = GROUPED_DIGITS_PATTERN.test(text);
  if (schema.type === "integer") {
    const number = tryParseNumber(hasGroupedDigits ? text.replace(/\D/g, "") : text);
    return Number.isInteger(number) ? number : undefined;
  }
  // A decimal comma is accepted unless it could be a thousands separator: 1,500 is ambiguous, so it is rejected.
  const number = tryParseNumber(hasGroupedDigits ? text : text.replace(",", "."));
  return typeof number === "number" ? number : undefined;
}

function describeSchema(schema) {
  const literals = getLiteralValues(schema);
  if (literals) return literals.map(String);
  if (schema.items) return schema.items.enum ?? "numbers with spaces between";
  if (schema.properties) return Object.keys(schema.properties).map((name) => `${name} and a number`);
  return schema.type === "integer" ? "a whole number" : "a number";
}
