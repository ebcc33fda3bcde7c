import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";

const [store, library] = process.argv.slice(2);
const database = new DatabaseSync(store, { allowExtension: true });
database.loadExtension(library);
console.log(database.prepare("SELECT kv_get(?) AS value").get("question").value);

database.prepare("SELECT kv_cas(?, ?, ?)").get("answer", 0, "Node");
assert.equal(database.prepare("SELECT kv_incr('visits', ?) AS count").get(2).count, 2);

database.exec("SELECT kv_readonly()");
assert.throws(() => database.exec("DELETE FROM kv"), /not authorized/);
database.close();
