// Calls the public API, and asks for its key when it wants one.

import { ask, field, h, hint, notice } from "./dom.js";

let keyQuestion;

async function askForKey() {
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "current-password" });
  const wasWrong = sessionStorage.getItem("key") && notice("error", "That key was not accepted.");
  const help = hint("Whoever runs this service set it as INTENTSCOUT_API_KEY. It is kept until you close this tab.");
  if (!(await ask("Enter the API key", "Continue", wasWrong, field("API key", input), help))) {
    throw new Error("This service needs its API key.");
  }
  sessionStorage.setItem("key", input.value.trim());
}

export async function request(method, path, body) {
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const response = await fetch(path, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error("The service does not answer. Check that it is running, then try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await (keyQuestion ??= askForKey().finally(() => (keyQuestion = null)));
    return request(method, path, body);
  }
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  throw Object.assign(new Error(problem.detail), problem);
}

export const get = async (path, query = {}) => (await request("GET", `${path}?${new URLSearchParams(query)}`)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
export const patch = async (path, body) => (await request("PATCH", path, body)).json();

export async function all(path) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await get(path, { limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}
