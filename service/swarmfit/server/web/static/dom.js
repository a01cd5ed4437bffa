// DOM builders and shared widgets. A string child always becomes a text node, never markup.

/**
 * Create an element. Attributes named `on…` are event listeners.
 * Attributes and children that are null, undefined or false are omitted.
 */
export function createElement(tagName, attributes = {}, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) {
    if (!isRenderable(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  setChildren(element, children);
  return element;
}

/** Replace the children of `element`, flattening nested arrays and omitting null, undefined and false. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isRenderable));
}

function isRenderable(value) {
  return value != null && value !== false;
}

/** Convert an API message or description to nodes, with each name in backticks as a `<code>` element. */
export function renderInlineCode(text) {
  return text.split("`").map((part, index) => (index % 2 === 1 ? createElement("code", {}, part) : part));
}

export function createLink(path, text, attributes) {
  return createElement("a", { href: `#${path}`, ...attributes }, text);
}

export function navigateTo(path) {
  location.assign(`#${path}`);
}

/** Store the non-empty `entries` as the query of the URL fragment, so that Back and Reload restore them. */
export function saveQueryInUrl(entries) {
  const query = new URLSearchParams([...entries].filter(([, value]) => value !== ""));
  const [fragmentPath] = location.hash.split("?");
  history.replaceState(null, "", query.size > 0 ? `${fragmentPath}?${query}` : fragmentPath);
}

export function createErrorMessage(error) {
  return createElement("p", { class: "error", role: "alert" }, renderInlineCode(error.message));
}

/** Create a list of warning `messages`, or return null if there are none. */
export function createWarningList(messages) {
  if (messages.length === 0) return null;
  const items = messages.map((message) => createElement("li", {}, renderInlineCode(message)));
  return createElement("ul", { class: "warnings" }, items);
}

export function createMutedText(...children) {
  return createElement("p", { class: "muted" }, children);
}

export function createActionBar(...children) {
  return createElement("div", { class: "actions" }, children);
}

export function createPageHeader(title, subtitle, ...buttons) {
  const titles = createElement("div", {}, createElement("h1", {}, title), subtitle && createMutedText(subtitle));
  return createElement("header", {}, titles, createActionBar(buttons));
}

export function createSection(title, ...children) {
  return createElement("section", {}, createElement("h2", {}, title), children);
}

export function createDisclosure(title, ...children) {
  return createElement("details", {}, createElement("summary", {}, title), children);
}

/** Create a `<select>` from `options`, which are `[value, text]` pairs. */
export function createSelect(attributes, options, selectedValue) {
  const createOption = ([value, text]) => createElement("option", { value, selected: value === selectedValue }, text);
  return createElement("select", attributes, options.map(createOption));
}

/**
 * Create a search input that passes the result of `findMatches(text)` to `renderMatches`, initially and after every
 * keystroke. Enter does not submit the enclosing form.
 */
export function createSearchBox(label, findMatches, renderMatches, initialText = "") {
  const input = createElement("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: initialText,
    oninput: runSearch,
  });
  const errorContainer = createElement("div");
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.preventDefault();
  });

  async function runSearch() {
    const searchText = input.value;
    try {
      const matches = await findMatches(searchText);
      const isCurrent = searchText === input.value;
      if (isCurrent) renderMatches(matches);
      setChildren(errorContainer);
    } catch (error) {
      setChildren(errorContainer, createErrorMessage(error));
    }
  }

  runSearch();
  return [input, errorContainer];
}

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(item: any, rowIndex: number) => any} renderCell Returns the cell's children.
 * @property {string} [className]
 */

/**
 * Create a scrollable table with one row per item. The first column holds the row headers.
 * @param {TableColumn[]} columns
 */
export function createTable(columns, items) {
  function createRow(item, rowIndex) {
    const cells = columns.map(({ renderCell, className }, columnIndex) => {
      const tagName = columnIndex === 0 ? "th" : "td";
      return createElement(tagName, { class: className }, renderCell(item, rowIndex));
    });
    return createElement("tr", {}, cells);
  }

  const headerCells = columns.map(({ title, className }) => createElement("th", { class: className }, title));
  const head = createElement("thead", {}, createElement("tr", {}, headerCells));
  const body = createElement("tbody", {}, items.map(createRow));
  return createElement("div", { class: "scroll", tabindex: 0 }, createElement("table", {}, head, body));
}

/** Run `action` unless `control` is already busy, and show any error after `control`. */
async function runAction(control, action) {
  if (control.ariaBusy) return;
  if (control.nextElementSibling?.matches(".error")) control.nextElementSibling.remove();
  control.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    control.after(createErrorMessage(error));
    control.nextElementSibling?.scrollIntoView({ block: "nearest" });
  } finally {
    control.ariaBusy = null;
  }
}

export function createButton(text, action, attributes) {
  const handleClick = (event) => runAction(event.currentTarget, action);
  return createElement("button", { type: "button", onclick: handleClick, ...attributes }, text);
}

export function createForm(submitLabel, action, ...children) {
  const actionBar = createActionBar(createElement("button", { class: "primary" }, submitLabel));

  function handleSubmit(event) {
    event.preventDefault();
    runAction(actionBar, action);
  }

  return createElement("form", { onsubmit: handleSubmit }, children, actionBar);
}
