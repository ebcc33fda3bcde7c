// Uses every tool, prompt and resource through the TypeScript SDK, which checks results against their schemas.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import calls from "./calls.json" with { type: "json" };

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
client.onerror = (error) => assert.fail(error);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const { tools } = await client.listTools();
assert.deepEqual(new Set(tools.map((tool) => tool.name)), new Set(calls.map(([name]) => name)));
for (const [name, given, expected] of calls) {
  const result = await client.callTool({ name, arguments: given });
  assert.ok(JSON.stringify(result.structuredContent)?.includes(expected), JSON.stringify(result));
}
assert.ok((await client.callTool({ name: "kv_query", arguments: { sql: "DELETE FROM kv" } })).isError);
assert.match((await client.getPrompt({ name: "summarize_store" })).messages[0].content.text, /blue/);
assert.equal((await client.readResource({ uri: "kv://all" })).contents[0].text, '{"color":"blue"}');
assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 1);
await client.close();
console.log("done");
