// The service's public API.

const RETRIES = 8;
const UNKNOWN_JOB = 4404;
const PLAIN_WORDS = {
  unauthorized: "This service needs a valid API key. Type yours in the field at the top, and press Enter.",
  overloaded: "The service is busy. Try again in a moment.",
};

export const key = () => document.querySelector("#key").value.trim();
export const address = (path) => new URL(path, document.baseURI).href;

export function errorOf(problem) {
  const detail = (problem.detail ?? "").replace(/^inputs\/(\d+)/, (_, index) => `input ${+index + 1}`);
  const words = PLAIN_WORDS[problem.code] ?? `${detail.replace(/^(given|start):/, "the value:")}.`;
  return Object.assign(new Error(words[0].toUpperCase() + words.slice(1)), { code: problem.code });
}

export async function ask(path, options = {}) {
  if (/[^ -~]/.test(key())) throw errorOf({ code: "unauthorized" });
  const headers = { ...options.headers, ...(key() && { Authorization: `Bearer ${key()}` }) };
  const reply = await fetch(address(path), { ...options, headers }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  const body = await reply.json().catch(() => ({ detail: `the service answered ${reply.status}` }));
  if (!reply.ok) throw errorOf(body);
  return body;
}

export function submit(kind, body) {
  const headers = { "Content-Type": "application/json", Prefer: "respond-async" };
  return ask(kind, { method: "POST", headers, body: JSON.stringify(body) });
}

export const cancel = (job) => ask(`jobs/${job.id}/cancel`, { method: "POST", keepalive: true });

/** Hands each event to `hear`, and resolves to the ended job. A dropped socket resumes where it stopped. */
export function follow(job, hear) {
  const encoded = btoa(key()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  const protocols = key() ? ["unnoise", `bearer.${encoded}`] : [];
  let after = "0", failures = 0, ended = false;
  return new Promise(function open(resolve, reject) {
    const socket = new WebSocket(address(`jobs/${job.id}/ws?after=${after}`).replace("http", "ws"), protocols);
    socket.onmessage = (message) => {
      const event = JSON.parse(message.data);
      [after, failures, ended] = [event.id, 0, event.type === "done"];
      if (ended) resolve(event.job);
      else hear(event);
    };
    socket.onclose = ({ code }) => {
      if (ended) return;
      if (code === UNKNOWN_JOB || ++failures > RETRIES) reject(new Error("The connection to the job was lost."));
      else setTimeout(open, 500 * failures, resolve, reject);
    };
  });
}
