// Groups of radio buttons and checkboxes. An option is `{value, title, description}`; the description is optional.

import { createElement, createSearchBox, renderInlineCode, setChildren } from "./dom.js";
import { toSentenceCase } from "./formatting.js";

const MAX_VISIBLE_MATCHES = 9;

function createOption({ value, title, description }, inputAttributes) {
  const input = createElement("input", { ...inputAttributes, value });
  const text = createElement("span", {}, title, description && createElement("small", {}, description));
  return createElement("label", { class: "option" }, input, text);
}

/** Create a fieldset that shows all `options`, as inputs of `type` "radio" or "checkbox". */
export function createOptionGroup(legend, type, name, initialValues, options) {
  const optionElements = options.map((option) =>
    createOption(option, { type, name, checked: initialValues.includes(option.value) }),
  );
  const optionList = createElement("div", { class: "option-list" }, optionElements);
  return {
    element: createElement("fieldset", {}, createElement("legend", {}, legend), optionList),
    getSelectedValues: () => [...optionList.querySelectorAll(":checked")].map((input) => input.value),
  };
}

/**
 * Create a searchable checkbox group for a long list of options. `findOptions(searchText)` returns the matches.
 * Selected options stay visible whether or not they match.
 */
export function createSearchPicker(name, helpText, initialOptions, findOptions) {
  const selectedOptions = new Map(initialOptions.map((option) => [option.value, option]));
  const optionList = createElement("div", { class: "option-list" });
  const truncationNote = createElement("small", { hidden: true }, "There are more. Search by name.");

  function createCheckbox(option) {
    function handleChange({ target: checkbox }) {
      if (checkbox.checked) selectedOptions.set(option.value, option);
      else selectedOptions.delete(option.value);
    }

    const checked = selectedOptions.has(option.value);
    return createOption(option, { type: "checkbox", name, checked, onchange: handleChange });
  }

  function renderMatches(matches) {
    const unselectedMatches = matches.filter(({ value }) => !selectedOptions.has(value));
    const visibleOptions = [...selectedOptions.values(), ...unselectedMatches.slice(0, MAX_VISIBLE_MATCHES)];
    setChildren(optionList, visibleOptions.map(createCheckbox));
    truncationNote.hidden = unselectedMatches.length <= MAX_VISIBLE_MATCHES;
  }

  renderMatches([]);
  const title = toSentenceCase(name);
  const element = createElement(
    "fieldset",
    {},
    createElement("legend", {}, title),
    helpText && createElement("small", {}, renderInlineCode(helpText)),
    createSearchBox(`${title}: search`, findOptions, renderMatches),
    optionList,
    truncationNote,
  );
  return { element, getSelectedValues: () => [...selectedOptions.keys()] };
}
