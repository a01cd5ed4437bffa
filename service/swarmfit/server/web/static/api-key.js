// The API key dialog. The key is kept in session storage, so it lasts until the tab closes.

import { createElement, createForm } from "./dom.js";

const STORAGE_KEY = "key";

export const isApiKeyRequired = "needsKey" in document.body.dataset;

let pendingPrompt;

export function getStoredApiKey() {
  return sessionStorage.getItem(STORAGE_KEY);
}

/** Discard the stored key, and prompt until `validateKey(apiKey)` succeeds. Concurrent callers share one dialog. */
export function promptForApiKey(validateKey) {
  sessionStorage.removeItem(STORAGE_KEY);
  pendingPrompt ??= showApiKeyDialog(validateKey);
  return pendingPrompt;
}

function showApiKeyDialog(validateKey) {
  const { promise, resolve } = Promise.withResolvers();
  const keyInput = createElement("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
  });

  async function submitKey() {
    const apiKey = keyInput.value;
    keyInput.select();
    await validateKey(apiKey);
    sessionStorage.setItem(STORAGE_KEY, apiKey);
    pendingPrompt = null;
    dialog.remove();
    resolve(apiKey);
  }

  const title = createElement("h2", {}, "This service needs an API key");
  // Password managers store a password under a username.
  const usernameInput = createElement("input", { hidden: true, autocomplete: "username", value: "swarmfit" });
  const keyField = createElement("label", { class: "field" }, createElement("span", {}, "API key"), keyInput);
  const form = createForm("Continue", submitKey, title, usernameInput, keyField);
  const dialog = createElement("dialog", { "aria-label": "API key", onclose: () => dialog.showModal() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return promise;
}
