// A proxy may hide the scheme, the host, the port and a path from the server, but the browser knows them all.
const here = location.origin + location.pathname.replace(/\/?$/, "/");
for (const text of document.querySelectorAll("pre[data-template]")) {
  text.textContent = (text.getAttribute("data-template") ?? "").replaceAll("{url}", () => `${here}mcp`);
}
document.querySelector("#memory")?.setAttribute("href", `${here}memory`);

for (const snippet of document.querySelectorAll(".snippet")) {
  const text = /** @type {HTMLElement} */ (snippet.querySelector("pre"));
  const button = /** @type {HTMLElement} */ (snippet.querySelector("button"));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // A page that is not on loopback or TLS has no clipboard.
      getSelection()?.selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
