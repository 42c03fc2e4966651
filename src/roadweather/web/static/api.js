// Requests to the server, with the token.

const PATIENCE_MS = 20_000;

/** `status` is 0 when the server did not answer. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let token = stored(() => sessionStorage.getItem("token")) ?? "";

/** A browser may forbid storage, as some kiosks do. */
export function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export const hasToken = () => token !== "";

export function setToken(text) {
  token = text;
  stored(() => sessionStorage.setItem("token", text));
}

/** `path` is relative, so that the page also works below a proxy's prefix. */
async function call(path, query, read, { patience = PATIENCE_MS, ...options } = {}) {
  // A header holds bytes, and the server compares them with the token's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  const headers = token ? { Authorization: `Bearer ${bytes}` } : {};
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  let response;
  try {
    response = await fetch(address, { ...options, headers, signal: AbortSignal.timeout(patience) });
    if (response.ok) return await read(response);
  } catch {
    throw new ApiError(0, "The server does not answer.");
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, typeof detail === "string" ? detail : `The server answers with error ${response.status}.`);
}

export const askJson = (path, query, options) => call(path, query, (response) => response.json(), options);
export const askBlob = (path, query, options) => call(path, query, (response) => response.blob(), options);

/** The options that post these fields as a form. */
export function posting(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return { method: "POST", body, patience: 120_000 };
}
