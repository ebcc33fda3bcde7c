// Every screen works without this. It keeps unsaved text, and adds a few conveniences.

const find = (/** @type {string} */ selector) => /** @type {HTMLInputElement | null} */ (document.querySelector(selector));
const [text, key, search, all] = ["#text", "#key", "#search", "#all"].map(find);
const reveal = (/** @type {string} */ selector) => find(selector)?.removeAttribute("hidden");

document.cookie = `sqlite-kv-utc-offset=${-60 * new Date().getTimezoneOffset()}; SameSite=Lax`;
for (const time of document.querySelectorAll("time")) {
  time.title = new Date(time.dateTime).toLocaleString();
}

// A screen that Back takes from the browser's memory may show what has since been erased.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The status with which the server would meet a form, or 0 if it cannot be reached.
const ping = () => fetch("memory/ping", { method: "POST" }).then((reply) => reply.status, () => 0);
if (find("form[method=post]")) {
  find("#host")?.append(location.hostname);
  ping().then((status) => status === 403 && reveal("#host-refused"));
}

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("textarea, input:not([type=checkbox])");
  if (event.key === "/" && !isTyping && search) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && text?.form && event.target !== search) {
    text.form.requestSubmit(text.form.querySelector("button"));
  }
});

// The second click of a double click may land on the next screen.
addEventListener("click", (event) => event.detail > 1 && event.target instanceof HTMLButtonElement && event.preventDefault());

const picks = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(".pick input"));
if (all && picks.length > 0) {
  reveal(".all");
  all.addEventListener("change", () => picks.forEach((pick) => (pick.checked = all.checked)));
}

// A draft is the editor's fields. The tab keeps it until it is saved, dropped or erased, or its author signs out.
const draftName = (/** @type {string | null | undefined} */ editor) => `draft ${find("main")?.dataset.author} ${editor}`;
sessionStorage.removeItem(draftName(find("#done")?.dataset.saved));

addEventListener("submit", ({ submitter }) => {
  if (!(submitter instanceof HTMLButtonElement)) return;
  const secret = JSON.stringify(find("[name=text]")?.value ?? "").slice(1, -1);
  for (const [name, draft] of Object.entries(sessionStorage)) {
    const isErased = submitter.value === "erase-text" ? draft.includes(secret) : name === draftName(submitter.dataset.editor);
    if (name.startsWith("draft ") && (isErased || submitter.value === "sign-out")) sessionStorage.removeItem(name);
  }
});

if (text?.form) {
  const form = text.form;
  const name = draftName(form.getAttribute("action"));
  const fields = [text, key, find("#began") ?? find(".editor [name=revision]")].filter((field) => field !== null);
  const typed = () => JSON.stringify(fields.map((field) => field.value));
  const opened = text.hasAttribute("data-unsaved") ? "" : typed();
  const keep = () => (typed() === opened ? sessionStorage.removeItem(name) : sessionStorage.setItem(name, typed()));
  const draft = sessionStorage.getItem(name);
  if (opened && draft && draft !== opened) {
    JSON.parse(draft).forEach((/** @type {string} */ value, /** @type {number} */ index) => (fields[index].value = value));
    reveal("#restored");
  }

  let mayLeave = false;
  form.addEventListener("input", keep);
  addEventListener("beforeunload", (event) => mayLeave || typed() === opened || event.preventDefault());
  find("#cancel")?.addEventListener("click", (event) => {
    mayLeave = typed() === opened || confirm("Drop what you have typed?");
    if (mayLeave) sessionStorage.removeItem(name);
    else event.preventDefault();
  });
  // A form that is sent to a stopped server leaves the browser on an error page, without the text.
  form.addEventListener("submit", async (event) => {
    if (mayLeave) return;
    event.preventDefault();
    const status = await ping();
    if (status !== 204) return reveal(status === 403 ? "#host-refused" : "#unreachable");
    mayLeave = true;
    form.requestSubmit(event.submitter);
  });
  keep();
}

key?.setSelectionRange(key.value.length, key.value.length);
