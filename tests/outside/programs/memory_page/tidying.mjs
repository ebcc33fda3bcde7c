// Moving, deleting, undoing, and settling what a review finds.
import assert from "node:assert/strict";
import { finish, follow, goTo, keys, listed, look, open, press, says, set, signedIn, stored, tool } from "./site.mjs";

const page = await signedIn(keys.owner, { timezoneId: "Pacific/Kiritimati" });
const pick = (name) => page.getByLabel(`Select ${name}`, { exact: true }).check();
async function rename(to) {
  await open(page, "Rename or move");
  await page.getByLabel("New name").fill(to);
  await follow(page, () => page.keyboard.press("Enter"));
}
for (const name of ["a", "b", "c", "old/d", "old/e", "line\nbreak 100%"]) await set(`shop/${name}`, `Note ${name}.`);

// Renaming overwrites nothing.
await goTo(page, { key: "shop/a" });
await rename("shop/b");
await says(page, /"shop\/b" exists/);
await look(page, "rename");
await open(page, "Cancel");
await rename("shop/first");
assert.equal(await stored("shop/first"), "Note a.");
await press(page, "Move back");
await goTo(page, { folder: "shop/old/" });
await rename("shop/archive");
assert.deepEqual(await listed("shop/a"), ["shop/a", "shop/archive/d", "shop/archive/e"]);

// Several at once, and the way back.
const before = await listed("");
await goTo(page, { folder: "shop/" });
for (const name of ["shop/archive/", "shop/b", "shop/line\\nbreak 100%"]) await pick(name);
await look(page, "selection");
await page.getByLabel("Folder to move to").fill("attic");
await press(page, "Move selected");
assert.deepEqual(await listed("attic/"), ["attic/archive/d", "attic/archive/e", "attic/b", "attic/line\nbreak 100%"]);
await open(page, "Undo…");
await press(page, /^Change/);
assert.deepEqual(await listed(""), before);
await goTo(page, { folder: "shop/" });
await page.getByLabel("Select all").check();
await set("shop/archive/d", "Unseen.");
await press(page, "Delete selected");
assert.deepEqual(await listed(""), before);
await open(page, "Go back");
await pick("shop/b");
await pick("shop/c");
await press(page, "Delete selected");
await says(page, /Deleted 2 entries/);

// A deleted folder comes back as it was just before.
await set("shop/a", "Note a, again.");
const left = await listed("");
await page.reload();
await press(page, "Delete folder");
assert.deepEqual(await listed(""), []);
await look(page, "deleted-folder");
await press(page, "Bring it back");
assert.deepEqual(await listed(""), left);

// Changes are by day and author, with their differences. One author's can be taken out.
await tool("kv_set", { key: "shop/hours", value: "Open at 9.\nClosed on Sundays.\nShut at 17." }, keys.owner);
await tool("kv_edit", { key: "shop/hours", old: "Open at 9.", new: "Open at 3." });
await set("shop/wrong", "The shop is closing down.");
await tool("kv_edit", { key: "shop/hours", old: "17", new: "18" }, keys.owner);
await open(page, "Recent changes");
assert.match(await page.locator(".day").first().innerText(), /^(Today|Yesterday)$/);
const run = page.locator(".run").nth(1);
assert.match(await run.innerText(), /shop-agent 2 changes[^]*created\s+shop\/wrong[^]*closing down[^]*changed\s+shop\/hours/);
assert.deepEqual(await run.locator("mark").allTextContents(), ["9.", "3."]);
await look(page, "changes");
await open(page, "shop-agent");
assert.deepEqual([...new Set(await page.locator(".run .step b").allTextContents())], ["shop-agent"]);
await open(page, "Everyone");
await follow(page, () => run.getByRole("link", { name: "Undo this author" }).click());
await says(page, /restore\s+shop\/hours[^]*remove\s+shop\/wrong/);
await look(page, "rewind");
await set("shop/later", "Written after the preview.");
await press(page, "Change 2 entries");
await says(page, /has changed since you opened it/);
await open(page, "Go back");
await press(page, "Change 3 entries");
assert.deepEqual([await stored("shop/hours"), await stored("shop/wrong")], ["Open at 9.\nClosed on Sundays.\nShut at 18.", undefined]);

// A folder goes back to a time, which is the visitor's own.
const now = new Date(Date.now() + 14 * 3600_000).toISOString().replace("T", " ").replace("Z", "");
await new Promise((resolve) => setTimeout(resolve, 5));
await set("shop/hours", "Never open.");
await set("home/wifi", "The router is in the hall.");
await open(page, "Go back in time");
await page.getByLabel("Go back to").fill("soon");
await press(page, "Preview");
await says(page, /neither a revision nor a time/);
await page.getByLabel("Go back to").fill(now);
await press(page, "Preview");
await press(page, "Change 1 entry");
assert.deepEqual([await stored("shop/hours"), await stored("home/wifi")], ["Open at 9.\nClosed on Sundays.\nShut at 18.", "The router is in the hall."]);

// One click keeps either note of a pair.
await set("blog/host", "The blog is hosted in Frankfurt, on a small Debian machine.");
await set("blog/hosting", "The blog is now hosted in Oslo, on a small Debian machine.");
await set("blog/login", "The admin password is Zebra-Crossing-88.");
await goTo(page, { folder: "blog/" });
await open(page, "Review");
await says(page, /hold a credential 1[^]*blog\/login[^]*1 pair[^]*Frankfurt[^]*Oslo/);
const [older, newer] = await page.locator(".pair section").all();
assert.equal((await older.boundingBox()).y, (await newer.boundingBox()).y);
await look(page, "review");
await tool("kv_delete", { key: "blog/hosting" }, keys.owner);
await follow(page, () => newer.getByRole("button", { name: "Keep only this one" }).click());
await says(page, /has changed since you opened it/);
await tool("kv_restore", { key: "blog/hosting" }, keys.owner);
await open(page, "Go back");
await follow(page, () => newer.getByRole("button", { name: "Keep only this one" }).click());
assert.deepEqual(await listed("blog/"), ["blog/hosting", "blog/login"]);
await says(page, /Deleted blog\/host\.[^]*0 pairs/);

// Undoing from a folder reaches the whole of a command, beyond the page and beyond the folder.
for (let number = 0; number < 50; number++) await set(`bulk/${number}`, "One of many.");
await tool("kv_move", { from: "bulk/", to: "moved/" }, keys.owner);
await goTo(page, { changes: "moved/" });
await open(page, "Undo this author");
await press(page, /^Change/);
assert.deepEqual([(await listed("bulk/")).length, await listed("moved/")], [50, []]);
await finish();
