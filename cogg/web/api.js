// Calling the HTTP API, and the token that it is called with.

const STORED = "cogg.token";

/** Tells of "signed-out". */
export const session = new EventTarget();

export class Refusal extends Error {
  constructor(message, body = {}) {
    super(message);
    this.body = body;
  }
}

export const signedIn = () => localStorage.getItem(STORED) !== null;

export function signOut() {
  localStorage.removeItem(STORED);
  session.dispatchEvent(new Event("signed-out"));
}

export async function signInWithCode(code) {
  localStorage.setItem(STORED, (await post("v1/sessions", { code })).token);
}

export async function signInWithToken(token) {
  if (/[^ -~]/.test(token)) throw new Refusal("That is not a token.");
  await request("v1", { headers: { Authorization: `Bearer ${token}` } });
  localStorage.setItem(STORED, token);
}

/** The response, if it is a success. */
export async function request(path, { body, headers, ...options } = {}) {
  const own = { Authorization: `Bearer ${localStorage.getItem(STORED)}`, "Content-Type": "application/json" };
  const response = await fetch(path, { ...options, body: JSON.stringify(body), headers: { ...own, ...headers } }).catch(
    () => Promise.reject(new Refusal("cogg cannot be reached. Is `cogg up` running?")),
  );
  if (response.ok) return response;
  if (response.status === 401 && path !== "v1/sessions" && !headers?.Authorization) signOut();
  const answer = await response.json().catch(() => ({}));
  const { message = `The server answered ${response.status}.`, required_action: action } = answer.error ?? {};
  throw new Refusal(action && response.status !== 401 ? `${message} ${action}` : message, answer);
}

async function call(path, query = {}, options = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  const response = await request(given.size ? `${path}?${given}` : path, options);
  return response.status === 204 ? null : JSON.parse(await response.text(), unrounded);
}

/** A long id among a tool's arguments must be shown digit for digit. */
function unrounded(_, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value;
}

export const get = (path, query) => call(path, query);
export const post = (path, body = {}, headers = {}) => call(path, {}, { method: "POST", body, headers });
export const remove = (path, query) => call(path, query, { method: "DELETE" });
