// The curl commands that reproduce a prediction request, quoted for a POSIX shell.

import { isApiKeyRequired } from "./api-key.js";
import { resolveApiUrl } from "./api.js";
import { createActionBar, createButton, createElement } from "./dom.js";

function quoteForShell(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function buildCurlCommand(path, ...options) {
  const authOptions = isApiKeyRequired ? ['-H "Authorization: Bearer $SWARMFIT_KEY"'] : [];
  return [`curl ${quoteForShell(resolveApiUrl(path))}`, ...authOptions, ...options].join(" \\\n  ");
}

export function buildJsonCommand(path, body) {
  const dataOption = `--data-raw ${quoteForShell(JSON.stringify(body))}`;
  return buildCurlCommand(path, "-H 'Content-Type: application/json'", dataOption);
}

export function buildMultipartCommand(path, formData) {
  const formOptions = [...formData].map(([name, value]) => formatFormOption(name, value));
  return buildCurlCommand(path, "-H 'Accept: text/csv'", ...formOptions);
}

function formatFormOption(name, value) {
  if (!(value instanceof File)) return `--form-string ${quoteForShell(`${name}=${value}`)}`;
  // curl parses the value of -F itself: a comma or semicolon outside double quotes would end the file name.
  const escapedFileName = value.name.replace(/["\\]/g, "\\$&");
  return `-F ${quoteForShell(`${name}=@"${escapedFileName}"`)}`;
}

/** Create a block that shows `command` with a copy button. */
export function createCommandBlock(command) {
  const codeBlock = createElement("pre", { class: "command" }, command);
  const statusText = createElement("small", { role: "status" });

  async function copyCommand() {
    getSelection().selectAllChildren(codeBlock);
    await navigator.clipboard?.writeText(command); // undefined over plain HTTP, except on localhost
    statusText.textContent = navigator.clipboard ? "Copied." : "Selected. Press Ctrl+C to copy.";
  }

  const actionBar = createActionBar(createButton("Copy the command", copyCommand), statusText);
  return [createElement("h3", {}, "The same from a shell"), codeBlock, actionBar];
}
