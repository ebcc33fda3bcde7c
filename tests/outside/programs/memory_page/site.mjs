// A server in the working folder, behind a proxy, and the ways to use its page. usage: FLOW.mjs SERVER SCREENSHOTS
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { assertFits, behindProxy, browser, visit } from "../browser.mjs";

const [program, screenshots] = process.argv.slice(2);
export const command = (...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" }).trim();
const addKey = (...args) => command("keys", "add", ...args, "--rate", "100000", "--keys", "keys.json");
export const keys = { owner: addKey("laptop"), reader: addKey("reports", "--read-only"), shop: addKey("shop-agent", "--prefix", "shop/") };

let [server, port, log] = [null, 0, ""];
process.on("exit", () => server.kill());

export async function start(options = ["--allow-host", "kv.test"]) {
  server = spawn(program, ["--db", "store.db", "--keys", "keys.json", "--http", `127.0.0.1:${port}`, ...options]);
  let said = "";
  server.stderr.on("data", (text) => ((said += text), (log += text)));
  while (!said.includes("/mcp, with")) await once(server.stderr, "data");
  port = said.match(/:(\d+)\/mcp, with/)[1];
}

export async function stop() {
  server.kill();
  await once(server, "exit");
}

await start();
export const direct = `http://127.0.0.1:${port}/`;
export const url = `${await behindProxy(direct)}memory`;

export async function tool(name, args, key = keys.shop) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", accept: "application/json, text/event-stream", connection: "close" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
  const { result } = await (await fetch(`${direct}mcp`, { method: "POST", headers, body })).json();
  assert.ok(!result.isError, JSON.stringify(result));
  return result.structuredContent;
}

export const set = (key, value, more) => tool("kv_set", { key, value, ...more }, key.startsWith("shop/") ? keys.shop : keys.owner);
export const stored = (key) => tool("kv_get", { key }, keys.reader).then(({ found, value }) => (found ? value : undefined));
export const listed = async (prefix) => (await tool("kv_list", { prefix }, keys.reader)).keys;

export const follow = (page, action) => Promise.all([page.waitForEvent("load"), action()]);
export const button = (page, name) => page.getByRole("button", { name }).first();
export const link = (page, name) => page.getByRole("link", { name }).first();
export const press = (page, name) => follow(page, () => button(page, name).click());
export const open = (page, name) => follow(page, () => link(page, name).click());
export const goTo = (page, query) => page.goto(`${url}?${new URLSearchParams(query)}`);
export const shown = (page) => page.locator("main").innerText();
export const says = async (page, pattern) => assert.match(await shown(page), pattern);

export async function signIn(page, key) {
  await page.getByLabel("API key").fill(key);
  await press(page, "Sign in");
  return page;
}

const pages = [];
export async function signedIn(key, options) {
  pages.push(await signIn(await visit(url, options), key));
  return pages.at(-1);
}

// At the width of a phone in dark, and wide in light.
export async function look(page, name) {
  for (const [colorScheme, width] of [["dark", 360], ["light", 1100]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 760 });
    await assertFits(page);
    const heights = await page.locator("button:visible, .button:visible").evaluateAll((all) => all.map((one) => one.offsetHeight));
    assert.ok(width > 360 || heights.every((height) => height >= 44), `${name} has buttons of ${heights} px`);
    await page.screenshot({ path: `${screenshots}/${name}-${colorScheme}-${width}.png`, fullPage: true });
  }
}

export async function finish() {
  assert.deepEqual(pages.flatMap((page) => page.complaints), []);
  assert.doesNotMatch(log, /skv_/);
  await browser.close();
  await stop();
}
