// The REST API client. Every request uses `fetch`, because links and images cannot send an Authorization header.

import { getStoredApiKey, isApiKeyRequired, promptForApiKey } from "./api-key.js";
import { createElement, navigateTo } from "./dom.js";

const AUTH_ERROR_MESSAGES = {
  401: "That key is wrong.",
  403: "That key may only predict, and these pages need a full one.",
};
const DOWNLOAD_URL_LIFETIME_MS = 60_000;

export const CSV_REQUEST_OPTIONS = { headers: { Accept: "text/csv" } };

/** Return the absolute URL of an API `path`. It is relative to the page, so a proxy's path prefix is kept. */
export function resolveApiUrl(path) {
  return new URL(`.${path}`, location.href).href;
}

async function fetchWithApiKey(path, options, apiKey) {
  const headers = { ...options.headers };
  if (apiKey) headers.Authorization = `Bearer ${apiKey}`;
  try {
    return await fetch(resolveApiUrl(path), { ...options, headers });
  } catch {
    // Browsers raise the same error for a network failure and for a file that changed after it was selected.
    const isUpload = options.body instanceof FormData;
    const uploadHint = isUpload ? " If the file was edited since you chose it, choose it again." : "";
    throw new Error(`The service did not answer. Try again.${uploadHint}`);
  }
}

async function validateApiKey(apiKey) {
  const { status } = await fetchWithApiKey("/jobs?limit=1", {}, apiKey);
  if (status in AUTH_ERROR_MESSAGES) throw new Error(AUTH_ERROR_MESSAGES[status]);
}

/**
 * Send a request and return its successful response, prompting for an API key if it is missing or rejected.
 * Any other error response throws an Error with the problem's `detail` as its message and the HTTP `status`.
 */
export async function sendRequest(path, options = {}) {
  let apiKey;
  if (isApiKeyRequired) apiKey = getStoredApiKey() ?? (await promptForApiKey(validateApiKey));
  const response = await fetchWithApiKey(path, options, apiKey);
  if (response.ok) return response;

  const { status } = response;
  if (isApiKeyRequired && status in AUTH_ERROR_MESSAGES) {
    await promptForApiKey(validateApiKey);
    return sendRequest(path, options);
  }
  const problem = await response.json().catch(() => ({ detail: `The service answered ${status}.` }));
  throw Object.assign(new Error(problem.detail), { status });
}

export async function getJson(path) {
  const response = await sendRequest(path);
  return response.json();
}

/** POST `body`, as multipart if it is a FormData and as JSON otherwise, and return the parsed JSON response. */
export async function postRequest(path, body = {}, { headers, signal } = {}) {
  const payload =
    body instanceof FormData
      ? { body, headers }
      : { body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } };
  const response = await sendRequest(path, { method: "POST", signal, ...payload });
  return response.json();
}

/** The idempotency keys of submissions that have not succeeded yet, by serialized request body. */
const pendingIdempotencyKeys = new Map();

/** Submit a job or a study and navigate to it. A retry after a lost response reuses the idempotency key. */
export async function submitTask(collection, body) {
  const serializedBody = JSON.stringify(body);
  if (!pendingIdempotencyKeys.has(serializedBody)) {
    pendingIdempotencyKeys.set(serializedBody, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  }
  const headers = { "Idempotency-Key": pendingIdempotencyKeys.get(serializedBody) };
  const { id } = await postRequest(`/${collection}`, body, { headers });
  pendingIdempotencyKeys.delete(serializedBody);
  navigateTo(`/${collection}/${id}`);
}

export async function downloadFile(path, fileName, options) {
  const response = await sendRequest(path, options);
  const objectUrl = URL.createObjectURL(await response.blob());
  createElement("a", { href: objectUrl, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(objectUrl), DOWNLOAD_URL_LIFETIME_MS);
}

let openApiDocument;

/** Return the API's JSON schemas, by name. The OpenAPI document is cached after the first call. */
export async function getSchemas() {
  openApiDocument ??= await getJson("/openapi.json");
  return openApiDocument.components.schemas;
}
