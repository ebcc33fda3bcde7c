// Writing an entry: no typed text is lost, and nothing is said that is not so.
import assert from "node:assert/strict";
import { button, finish, follow, goTo, keys, link, look, open, press, says, set, shown, signIn, signedIn, start, stop, stored, tool } from "./site.mjs";

const page = await signedIn(keys.owner);
const text = page.getByLabel("Text", { exact: true });
const versions = async (key) => (await tool("kv_history", { key })).versions.length;

// By keyboard. The banner is shown once.
await open(page, "New entry");
await page.locator("#key:focus").waitFor();
await page.keyboard.type("shop/deploy");
await page.keyboard.press("Tab");
await page.keyboard.type("We deploy on Fridays.");
await look(page, "new");
await follow(page, () => page.keyboard.press("Control+Enter"));
assert.equal(await stored("shop/deploy"), "We deploy on Fridays.");
await says(page, /Saved/);
await page.reload();
assert.doesNotMatch(await shown(page), /Saved/);
assert.equal(await button(page, "Undo").count(), 0);

// An append before the edit began, and one during it, are both kept.
await set("shop/deploy", "\nTell support.", { append: true });
await open(page, "Edit");
await look(page, "edit");
await text.fill("We deploy on Mondays.\nTell support.");
await press(page, "Save");
await says(page, /Saved\./);
await open(page, "Edit");
await text.fill("We deploy on Tuesdays.\nTell sales.");
await set("shop/deploy", "\nWatch the logs.", { append: true });
await press(page, "Save");
await says(page, /Saved, together with/);
assert.equal(await stored("shop/deploy"), "We deploy on Tuesdays.\nTell sales.\nWatch the logs.");

// Edits of one line clash, and neither is lost.
await open(page, "Edit");
await text.fill("Mine.");
await set("shop/deploy", "Theirs.");
await press(page, "Save");
assert.deepEqual([await page.locator("#theirs").textContent(), await text.inputValue(), await stored("shop/deploy")], ["Theirs.", "Mine.", "Theirs."]);
await look(page, "conflict");
await goTo(page, { edit: "shop/deploy" });
await press(page, "Save");
await says(page, /cannot be merged/);
await press(page, "Save");
assert.equal(await stored("shop/deploy"), "Mine.");

// A draft outlives leaving the page, and still starts from its own revision. Cancel asks before it drops one.
await open(page, "Edit");
await text.fill("A draft.");
await open(page, "sqlite-kv");
await set("shop/deploy", "Meanwhile.");
await page.goBack();
assert.equal(await text.inputValue(), "A draft.");
await press(page, "Save");
assert.equal(await stored("shop/deploy"), "Meanwhile.");
page.answers = [false, true];
await link(page, "Cancel").click();
assert.equal(await text.inputValue(), "A draft.");
await open(page, "Cancel");
await open(page, "Edit");
assert.deepEqual([await text.inputValue(), page.answers], ["Meanwhile.", []]);

// It outlives the server too, with a new entry's key.
await goTo(page, { new: "shop/" });
await page.getByLabel("Key").fill("shop/returns");
await text.fill("Returns are free.");
await stop();
await button(page, "Save").click();
await page.getByText("The server cannot be reached").waitFor();
await start();
await press(page, "Save");
await says(page, /Nothing was changed. The server was restarted/);
assert.equal(await page.locator("#unsaved").inputValue(), "Returns are free.");
await signIn(page, keys.owner);
await press(page, "Save");
assert.equal(await stored("shop/returns"), "Returns are free.");
await goTo(page, { new: "shop/" });
assert.equal(await text.inputValue(), "");

// A form that is sent twice acts once, and says so. The first reply is dropped, as on a double click.
async function pressTwice(name) {
  await button(page, name).evaluate(async (one) => {
    await fetch(one.form.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(one.form, one)) });
  });
  page.complaints = page.complaints.filter((complaint) => !complaint.startsWith("loaded"));
  await follow(page, () => button(page, name).dblclick({ noWaitAfter: true }));
  await page.getByRole("status").waitFor();
}
await goTo(page, { edit: "shop/returns" });
await text.fill("Returns cost 3 euros.");
await pressTwice("Save");
await says(page, /Saved\./);
await pressTwice("Undo last change");
await says(page, /The change is undone/);
await button(page, "Undo last change").dispatchEvent("click", { detail: 2 });
await pressTwice("Delete");
await says(page, /Deleted\./);
assert.deepEqual([await stored("shop/returns"), await versions("shop/returns")], [undefined, 3]);
await look(page, "deleted");
await press(page, "Bring it back");
assert.equal(await stored("shop/returns"), "Returns are free.");

// A button does not act on a change that the screen did not show.
await set("shop/returns", "Unseen.", { ttl_seconds: 4 * 3600 - 60 });
await press(page, "Delete");
await says(page, /has changed since you opened it/);
await look(page, "problem");

// A version that will expire says so first.
await set("shop/returns", "For good.");
await open(page, "Go back");
assert.match(await button(page, "Undo last change").innerText(), /to expire in 3 hours/);
await open(page, "History");
assert.match(await button(page, "Restore this version").innerText(), /to expire in 3 hours/);
await look(page, "history");
await press(page, /^Restore this version$/);
assert.equal(await stored("shop/returns"), "Returns are free.");

// The editor changes nothing by itself.
for (const odd of ["\uFEFF\n</textarea>\r\nb\nc\rd\r\n", "\n\nafter blank lines"]) {
  await set("shop/a\r\nb", odd);
  await goTo(page, { edit: "shop/a\r\nb" });
  await press(page, "Save");
  await says(page, /no change to save/);
  await open(page, "Edit");
  await text.press("Control+End");
  await page.keyboard.type("!");
  await press(page, "Save");
  assert.equal(await stored("shop/a\r\nb"), `${odd}!`);
}

// Ctrl+Enter in the search box saves nothing.
await open(page, "Edit");
await text.fill("Not to be saved.");
await page.locator("#search").press("Control+Enter");
await goTo(page, {});
assert.equal(await stored("shop/a\r\nb"), "\n\nafter blank lines!");

// An erased password is on no screen that Back leads to, and in no draft.
for (const way of ["text", "entry"]) {
  await set("shop/staging", "Staging is in Oslo.");
  await goTo(page, { key: "shop/staging" });
  await open(page, "Edit");
  await text.fill("Staging is in Oslo. The password is Zebra-Crossing-88.");
  await press(page, "Save");
  assert.match(await page.getByRole("alert").innerText(), /credential/);
  await open(page, "Edit");
  await text.press("x");
  await page.goBack();
  await open(page, "Erase…");
  await look(page, "erase");
  if (way === "text") {
    await page.getByLabel("Erase a text").fill("Zebra-Crossing-88");
    await press(page, "Find it");
    await says(page, /The text is in 1 entry[^]*shop\/staging/);
    await look(page, "erase-preview");
  }
  await press(page, way === "text" ? "Erase it now" : "Erase the entry now");
  assert.equal(await stored("shop/staging"), way === "text" ? "Staging is in Oslo. The password is [erased]." : undefined);
  assert.doesNotMatch(JSON.stringify(await tool("kv_history", { key: "shop/staging" })), /Zebra/);
  const everything = () => [document.body.innerHTML, JSON.stringify(sessionStorage), ...[...document.querySelectorAll("textarea")].map((one) => one.value)].join();
  for (let step = 0; step < 4; step++) {
    // The browser refuses to show the preview again, as it answered a form.
    if (await page.goBack().then(() => true, () => false)) assert.doesNotMatch(await page.evaluate(everything), /Zebra/);
    else await page.waitForURL(/chrome-error/);
  }
}
await finish();
