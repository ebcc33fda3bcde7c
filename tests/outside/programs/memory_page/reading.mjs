// Markdown, search, folders and the brief.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { command, finish, follow, goTo, keys, link, look, open, says, set, signedIn } from "./site.mjs";

const page = await signedIn(keys.owner);
await says(page, /Nothing is remembered yet/);
await look(page, "empty");
const count = (selector) => page.locator(selector).count();
const texts = (selector) => page.locator(selector).allTextContents();

const deploy = `# Deploying

We deploy on **Thursdays**, after the tests pass. The [checklist](checklist.md) has the steps.

| Stage | Host | Who approves |
|---|---|--:|
| Staging | https://staging.example.com | nobody |
| Production | \`shop-1\`, \`shop-2\` | whoever is on call |

## Rolling back

\`\`\`sh
make revert RELEASE=previous
\`\`\`

- [x] Migrations can be reversed
- [ ] Flush the price cache afterwards`;
await set("shop/deploy", deploy);
await set("shop/checklist", "Tell support first.");
await goTo(page, { key: "shop/deploy" });
assert.deepEqual(await texts("#value :is(h1, h2, strong, th)"), ["Deploying", "Thursdays", "Stage", "Host", "Who approves", "Rolling back"]);
assert.deepEqual(await texts("#value pre"), ["make revert RELEASE=previous\n"]);
assert.equal(await link(page, "staging.example").getAttribute("href"), "https://staging.example.com");
await look(page, "entry");
await open(page, "Source");
assert.deepEqual(await texts("#value"), [deploy]);
await open(page, "Note");
await open(page, "checklist");
await says(page, /Tell support first/);

// Stored HTML stays text, no link runs a script, no image is loaded, and no part of a note is hidden.
const html = `<script>alert(1)</script>\n\nA <img src=x onerror=alert(2)> tag, <!-- a comment -->`;
const links = "[a](javascript:alert(3)) [b](JaVa&#x53;cript:alert(4)) <javascript:alert(5)> [c](data:text/html,x) [d](//other.test/) javascript://x.test/%0aalert(6)";
await set("shop/odd", `${html}\n\n${links}\n\n![a chart](http://other.test/chart.png)\n\n[//]: # (only for the model)`);
await goTo(page, { key: "shop/odd" });
assert.equal(await count("#value :is(img, script)"), 0);
assert.deepEqual(await page.locator("#value a").evaluateAll((all) => all.map((one) => one.href)), ["http://other.test/chart.png"]);
await says(page, /<script>alert\(1\)[^]*<img src=x[^]*a comment[^]*Image: a chart[^]*only for the model/);
const oddKey = `shop/"'><b>&#\r\n?/../${"k".repeat(200)}`;
await set(oddKey, `</textarea>${html}${"w".repeat(200)}`);
for (const query of [{ key: oddKey }, { history: oddKey }, { q: "onerror" }, { changes: "" }, { review: "" }, { brief: "shop/" }, { folder: oddKey.replace(/k+$/, "") }]) {
  await goTo(page, query);
  assert.equal(await count("main img, main script"), 0);
  await look(page, "odd-text");
}

// A note that is not meant as Markdown keeps its words and its signs.
const plain = ["__init__.py", "src/*.rs, tests/*.rs", "2*3*4", "C:\\me\\.ssh", "~5 min, or 10~", "a:\n  b: 1"];
const dropped = "- [TODO]: migrate\n\n| a | b |\n|---|---|\n| `x | y` | never on prod |\n\n[db](postgres://h/db) [](https://other.test/empty)\n\n```npm run deploy\n```";
await set("shop/plain", `${plain.join("\n\n")}\n\n${dropped}\n\n2024. bought\n2019. sold\n\n- [x] loose\n\n- [ ] list`);
await goTo(page, { key: "shop/plain" });
assert.deepEqual((await texts("#value p")).slice(0, plain.length), plain);
await says(page, /TODO]: migrate[^]*never on prod[^]*postgres:..h.db[^]*other.test.empty[^]*npm run deploy\s+bought\s+sold\s+loose\s+list/);
assert.equal(await count("#value li[value='2019']"), 1);

// Each block has its own direction, and code is always left to right.
await set("shop/arabic", "للنشر، شغّل الأمر التالي:\n\n```\n./deploy.sh --env=prod;\n```\n\nThen check the logs.");
await goTo(page, { key: "shop/arabic" });
const directions = await page.locator("#value :is(p, pre)").evaluateAll((all) => all.map((one) => getComputedStyle(one).direction));
assert.deepEqual(directions, ["rtl", "ltr", "ltr"]);

// A search marks its words in any of their forms, and the link scrolls to the first.
const filler = Array.from({ length: 120 }, (_, number) => `Paragraph ${number} is about other things.`).join("\n\n");
await set("shop/long", `${filler}\n\nRefunds \\& *returns* go through \`refund_queue\`.`);
await page.keyboard.press("/");
await page.keyboard.type("refund return");
await follow(page, () => page.keyboard.press("Enter"));
assert.deepEqual(await texts("mark"), ["Refunds", "returns", "refund"]);
await look(page, "search");
await open(page, "shop/long");
assert.deepEqual(await texts("mark"), ["Refunds", "returns", "refund"]);
const top = async (selector) => (await page.locator(selector).boundingBox()).y;
assert.ok((await top("#match")) > 0 && (await top("#match")) < 760);
await goTo(page, { key: "shop/long" });
assert.ok((await top(".facts")) < 300 && (await link(page, "History").boundingBox()).y < 300);

// Long lists have pages in both directions, with subfolders first.
const many = Array.from({ length: 250 }, (_, number) => ({ key: `many/note-${String(number).padStart(3, "0")}`, value: "A plum." }));
writeFileSync("many.jsonl", [...many, { key: "many/zoo/a", value: "A pear." }].map((entry) => JSON.stringify(entry)).join("\n"));
command("import", "many.jsonl", "--db", "store.db");
await set("many/note-100", "A ripe plum.");
await goTo(page, { folder: "many/" });
const names = async () => (await texts(".rows b")).slice(0, 2);
assert.deepEqual(await names(), ["zoo/", "note-000"]);
await open(page, "Next");
await open(page, "Next");
await open(page, "Previous");
assert.deepEqual(await names(), ["note-099", "note-100"]);
await open(page, "Newest");
assert.deepEqual(await names(), ["zoo/", "note-100"]);
await open(page, "Oldest");
assert.deepEqual(await names(), ["zoo/", "note-000"]);
await goTo(page, { q: "plum" });
const found = new Set(await texts(".rows b"));
await open(page, "Next");
(await texts(".rows b")).forEach((key) => found.add(key));
assert.equal(found.size, 60);

// The brief is the one that the hook gives.
await set("user/shell", "My shell is fish.");
await goTo(page, { folder: "shop/" });
await look(page, "folder");
await open(page, "Brief");
process.env.SQLITE_KV_PROJECT = "shop";
assert.deepEqual(await texts("#value"), [command("brief", "--db", "store.db")]);
await look(page, "brief");
await finish();
