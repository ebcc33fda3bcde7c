"""Uses every tool, prompt and resource through the official Python client.

usage: client.py MODE (URL KEY | COMMAND...)
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ResourceTemplateReference

CALLS = json.loads(Path(__file__).with_name("calls.json").read_text())


def transport(target, *rest):
    if target.startswith("http://"):
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, trust_env=False)
        return streamable_http_client(target, http_client=http)
    return StdioServerParameters(command=target, args=list(rest), env=dict(os.environ))


async def main(mode, *target):
    async with Client(transport(*target), mode=mode) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {call[0] for call in CALLS}
        for name, arguments, expected in CALLS:
            result = await client.call_tool(name, arguments)
            assert not result.is_error and expected in json.dumps(result.structured_content), result
        assert (await client.call_tool("kv_query", {"sql": "DELETE FROM kv"})).is_error
        assert "blue" in (await client.get_prompt("summarize_store", {"focus": "x"})).messages[0].content.text
        assert (await client.read_resource("kv://color")).contents[0].text == "blue"
        template = ResourceTemplateReference(type="ref/resource", uri="kv://{key}")
        assert (await client.complete(template, {"name": "key", "value": "c"})).completion.values == ["color"]
        print(client.protocol_version)


asyncio.run(main(*sys.argv[1:]))
