// Only conveniences: every screen works without this.

for (const time of document.querySelectorAll("time")) {
  time.title = new Date(time.dateTime).toLocaleString();
}

const text = /** @type {HTMLTextAreaElement | null} */ (document.querySelector("#text"));
const key = /** @type {HTMLInputElement | null} */ (document.querySelector("#key"));
const search = /** @type {HTMLInputElement | null} */ (document.querySelector("#search"));

key?.setSelectionRange(key.value.length, key.value.length);

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  if (event.key === "/" && !isTyping && search) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && text?.form && event.target !== search) {
    text.form.requestSubmit(text.form.querySelector("button"));
  }
});

if (text) {
  const opened = text.value;
  let meansToLeave = false;
  text.form?.addEventListener("submit", () => (meansToLeave = true));
  document.querySelector("#cancel")?.addEventListener("click", () => (meansToLeave = true));
  addEventListener("beforeunload", (event) => {
    if (!meansToLeave && (text.value !== opened || text.hasAttribute("data-unsaved"))) {
      event.preventDefault();
    }
  });
}
