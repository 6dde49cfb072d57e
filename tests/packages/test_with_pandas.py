"""`executioner mcp --with pandas`, in an environment that is really made."""

import asyncio

import pytest

from tests.support.server import EXECUTIONER, environment

pytestmark = [pytest.mark.lengthy, pytest.mark.linux, pytest.mark.timeout(600)]


def test_an_agent_with_pandas_can_write_parquet(tmp_path):
    from mcp import Client, StdioServerParameters

    variables = environment({"EXECUTIONER_CACHE": str(tmp_path)})
    code = "import pandas; pandas.DataFrame({'n': [42]}).to_parquet('t'); print(pandas.read_parquet('t').n[0])"

    async def converse():
        command = StdioServerParameters(command=EXECUTIONER, args=["mcp", "--with", "pandas"], env=variables)
        async with Client(command) as agent:
            return await agent.call_tool("execute", {"code": code})

    assert asyncio.run(converse()).content[0].text == "42\nFiles written: t"
