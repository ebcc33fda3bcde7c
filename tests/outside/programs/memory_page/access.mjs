// Signing in and out, what each kind of key is shown and offered, and other sites.
import assert from "node:assert/strict";
import { listen, visit } from "../browser.mjs";
import { button, command, finish, goTo, keys, listed, look, open, press, says, set, shown, signIn, signedIn, start, stop, stored, tool, url } from "./site.mjs";

// With no key needed, an empty store points to the set-up page. Behind a proxy whose name is unknown, the page says so.
await stop();
await start(["--no-auth"]);
const anyone = await visit(url);
await says(anyone, /follow the set-up page/);
await open(anyone, "New entry");
await anyone.getByText("--allow-host kv.test").waitFor();
await stop();
await start();

const owner = await signIn(await visit(url), "skv_wrong");
await says(owner, /That key is wrong/);
await look(owner, "sign-in");
await signIn(owner, keys.owner);
const cookie = (await owner.context().cookies()).find((one) => one.httpOnly);
assert.ok(cookie.path === "/team/kv" && !cookie.value.includes(keys.owner));

await set("home/wifi", "The router is in the hall. Its label says Plum-Orchard.");
await set("home/router", "The router is now in the hall cupboard.");
await set("home/moved", "An earlier text.");
await set("home/moved", "Moved in.");
await tool("kv_move", { from: "home/moved", to: "shop/moved" }, keys.owner);
await set("shop/wifi", "The guest network is called Plum-Orchard.");
await set("shop/guests", "The guest network is now called Pear-Orchard.");
await set("shop/gone/a", "Deleted.");
await tool("kv_delete", { prefix: "shop/gone/" });

// A scoped key is shown nothing of the rest, and the same for a name that exists as for one that does not.
const shop = await signedIn(keys.shop);
for (const query of [{}, { changes: "" }, { q: "router hall" }, { review: "" }, { brief: "" }, { rewind: "", to: "0" }, { history: "shop/moved" }]) {
  await goTo(shop, query);
  assert.doesNotMatch(await shown(shop), /home\/|The router|earlier text|did not work/);
}
for (const screen of ["key", "history", "edit", "rename", "erase", "folder", "changes", "review", "brief", "rewind", "new"]) {
  for (const name of ["home/wifi", "home/none"]) {
    await goTo(shop, { [screen]: name });
    await says(shop, /Outside your folders/);
  }
}
await look(shop, "outside");
await goTo(shop, { key: "shop/moved" });
assert.equal(await button(shop, /Undo|Move back/).count(), 0);

// It can do everything inside its folders, and nothing beyond them.
await open(shop, "Rename or move");
await shop.getByLabel("New name").fill("home/moved");
await press(shop, "Rename");
await says(shop, /outside your scope/);
await goTo(shop, { new: "shop/" });
await shop.getByLabel("Key").fill("home/new");
await shop.getByLabel("Text").fill("kept");
await press(shop, "Save");
await says(shop, /Not saved/);
assert.equal(await shop.getByLabel("Text").inputValue(), "kept");
await goTo(shop, { folder: "shop/gone/" });
await press(shop, "Bring it back");
await goTo(shop, { erase: "" });
await shop.getByLabel("Erase a text").fill("Plum-Orchard");
await press(shop, "Find it");
await says(shop, /in 1 entry/);
await press(shop, "Erase it now");
assert.match(await stored("home/wifi"), /Plum-Orchard/);

// A read-only key sees it all, and is offered nothing. This one has no JavaScript.
const reader = await signedIn(keys.reader, { javaScriptEnabled: false });
for (const query of [{}, { folder: "shop/" }, { key: "home/wifi" }, { history: "shop/moved" }, { changes: "" }, { review: "" }, { brief: "shop/" }]) {
  await goTo(reader, query);
  assert.doesNotMatch(await shown(reader), /did not work/);
  assert.equal(await reader.locator("main :is(form, .primary, .danger, .plain)").count(), 0, JSON.stringify(query));
}
for (const screen of ["edit", "new", "rename", "erase", "rewind"]) {
  await goTo(reader, { [screen]: "shop/wifi" });
  await says(reader, /read-only/);
}

// A rewind of everything, by the scoped key and with no JavaScript, reaches only its folder.
const plain = await signedIn(keys.shop, { javaScriptEnabled: false });
await goTo(plain, { rewind: "", to: "0" });
await press(plain, /^Change/);
assert.deepEqual(await listed(""), ["home/router", "home/wifi"]);
await goTo(plain, { new: "shop/" });
await plain.getByLabel("Key").fill("shop/plain");
await plain.getByLabel("Text").fill("No script.");
await press(plain, "Save");

// A revoked key is told so, and that nothing was done.
command("keys", "revoke", "shop-agent", "--keys", "keys.json");
await press(plain, "Delete");
await says(plain, /Nothing was changed. Your key has been revoked/);
assert.equal(await stored("shop/plain"), "No script.");

// Signing out works from a tab of an earlier session.
await reader.context().clearCookies();
const newer = await reader.context().newPage();
await newer.goto(url);
await signIn(newer, keys.reader);
await press(reader, "Sign out");
await newer.reload();
await says(newer, /API key/);

// Another site, or another port of the same host, can neither read the page nor write through it.
const { revision } = await tool("kv_get", { key: "shop/plain" }, keys.owner);
const otherPort = await listen((_, response) => {
  response.writeHead(200, { "content-type": "text/html" }).end(`<iframe src="${url}?key=shop/plain"></iframe>
    <form method=post action="${url}?key=shop/plain"><input name=revision value=${revision}><button name=action value=delete>Go</button></form>`);
});
for (const host of ["other.test", "kv.test"]) {
  await owner.goto(`http://${host}:${otherPort}/`);
  assert.equal(await owner.frames()[1].locator("#value").count(), 0);
  assert.equal(await owner.evaluate((url) => fetch(url, { credentials: "include" }).then(() => "read", () => "refused"), url), "refused");
  await press(owner, "Go");
  assert.equal(await stored("shop/plain"), "No script.");
}
await finish();
