// What the tests of both pages share.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { chromium } from "playwright-core";

// To the browser these are other machines, reached over plain HTTP.
const names = "--host-resolver-rules=MAP kv.test 127.0.0.1, MAP other.test 127.0.0.1";
const args = ["--disable-gpu", "--disable-quic", "--no-proxy-server", names];
export const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args });

// A page in a profile of its own. Its `complaints` are errors, requests for anything but a document or a ping, and
// questions for which `answers` has none.
export async function visit(url, { width = 1100, ...options } = {}) {
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await (await browser.newContext({ permissions, viewport: { width, height: 760 }, ...options })).newPage();
  page.setDefaultTimeout(20_000);
  [page.complaints, page.answers] = [[], []];
  page.on("console", (message) => /status of (4\d\d|502)/.test(message.text()) || page.complaints.push(message.text()));
  page.on("pageerror", (error) => page.complaints.push(error.message));
  page.on("dialog", (dialog) => {
    const answer = dialog.type() === "beforeunload" || (page.answers.shift() ?? page.complaints.push(dialog.message()));
    return answer ? dialog.accept() : dialog.dismiss();
  });
  page.on("request", (request) => request.isNavigationRequest() || request.url().endsWith("/ping") || page.complaints.push(`loaded ${request.url()}`));
  await page.goto(url);
  return page;
}

export async function assertFits(page) {
  const tooWide = () => [document.documentElement, ...document.querySelectorAll("pre")].some((box) => box.scrollWidth > box.clientWidth);
  assert.ok(!(await page.evaluate(tooWide)), `${page.url()} scrolls sideways`);
}

// Its port.
export async function listen(handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return server.address().port;
}

// As nginx's `location /team/kv/ { proxy_pass URL; }`: it drops the prefix, and sends the server's address as Host.
export async function behindProxy(url) {
  const port = await listen((request, response) => {
    if (!request.url.startsWith("/team/kv/")) return response.writeHead(404).end();
    const options = { agent: false, method: request.method, headers: { ...request.headers, host: new URL(url).host } };
    const passOn = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(http.request(url + request.url.slice("/team/kv/".length), options, passOn).on("error", () => response.writeHead(502).end()));
  });
  return `http://kv.test:${port}/team/kv/`;
}
