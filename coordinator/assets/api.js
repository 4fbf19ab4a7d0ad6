// The JSON API. The token goes in a header and never in a cookie, so no other site can make the browser send it.

const TOKEN_KEY = "woodward-token";

/** A browser may refuse storage. Then what is remembered lasts as long as the page. */
export const memory = (() => {
  try {
    return localStorage;
  } catch {
    return {};
  }
})();

/** Moves a token from the address into storage, so that it is in no bookmark and on no shared screen. */
export function takeToken() {
  const token = location.hash.match(/^#token=([\w.~+/=-]+)$/)?.[1];
  if (!token) return;
  memory[TOKEN_KEY] = token;
  history.replaceState(null, "", "#/");
}

/** `status` is 0 when no coordinator answered. */
export class ApiError extends Error {
  constructor(status, { error, hint }) {
    super(error);
    Object.assign(this, { status, hint });
  }
}

async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${memory[TOKEN_KEY] ?? ""}`, ...options.headers };
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers });
    body = await response.json();
  } catch {
    throw new ApiError(0, { error: "the coordinator does not answer" });
  }
  if (!response.ok) throw new ApiError(response.status, body);
  return body;
}

export const queryString = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== "")).toString();

export const get = (path, parameters = {}) => request(`${path}?${queryString(parameters)}`);

export const post = (path, body) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
