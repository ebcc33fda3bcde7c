// Loads the set-up page in Chromium, light and dark, wide and narrow. usage: page.mjs URL SCREENSHOTS TOOL...
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [url, screenshots, ...tools] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--disable-gpu", "--disable-quic"] });
const backgrounds = new Set();

for (const colorScheme of ["light", "dark"]) {
  for (const width of [1100, 360]) {
    const permissions = ["clipboard-read", "clipboard-write"];
    const page = await browser.newPage({ colorScheme, permissions, viewport: { width, height: 800 } });
    const complaints = [];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url() === url || complaints.push(`loaded ${request.url()}`));
    await page.goto(url);
    await page.screenshot({ path: `${screenshots}/${colorScheme}-${width}.png`, fullPage: true });

    assert.deepEqual(await page.locator("dt code").allTextContents(), tools);
    const clients = await page.locator("details").all();
    assert.equal(clients.length, 4);
    for (const client of clients.reverse()) {
      await client.locator("summary").click();
      await client.getByRole("button").click();
      await client.getByText("Copied").waitFor();
      const copied = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
      assert.ok(JSON.stringify(copied).includes(`${url}mcp`));
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "scrolls sideways");
    }
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    assert.deepEqual(complaints, []);
  }
}
assert.equal(backgrounds.size, 2);
await browser.close();
