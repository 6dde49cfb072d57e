"""`executioner mcp`: one workspace, as tools of the Model Context Protocol."""

import argparse
import asyncio
import base64
import contextlib
import importlib.util
import mimetypes
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import executioner
from executioner.cli.launcher import Launcher
from executioner.cli.parser import parsed, variables
from executioner.common import settings
from executioner.errors import ExecutionerError, InvalidRequestError

if TYPE_CHECKING:
    from executioner.client import Cell, Workspace

_NEVER = 1e9
_MAX_CHECKPOINTS = 20
_MAX_TEXT = 50_000
_MAX_FILE_BYTES = 8 << 20
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def mcp(options: argparse.Namespace, launcher: Launcher) -> int:
    limits = {
        "timeout": parsed("--timeout", options.timeout, settings.seconds),
        "cpu_limit": parsed("--cpu-limit", options.cpu_limit, settings.seconds),
        "memory_limit": parsed("--memory-limit", options.memory_limit, settings.size),
        "disk_limit": parsed("--disk-limit", options.disk_limit, settings.size),
        "process_limit": parsed("--process-limit", options.process_limit, settings.count),
        "idle_timeout": parsed("--idle-timeout", options.idle_timeout, settings.seconds) or _NEVER,
    }
    launcher.switch_python(options, ["mcp>=2"])
    if not importlib.util.find_spec("mcp"):
        raise InvalidRequestError(f"{sys.executable} lacks the MCP SDK; install jvm-executioner[mcp] there")
    with launcher.client(options, ["--sandbox-network"] * (options.network and bool(options.sandbox))) as client:
        from executioner.client import WorkspaceSpec

        more: dict[str, Any] = limits | {"environment": variables(options.environment or [])}
        workspace = client().open_workspace(WorkspaceSpec(atomic=not options.no_undo, network=options.network, **more))
        for file in map(Path, options.files):
            if file.name in workspace.files():
                raise InvalidRequestError(f"two of the files are named {file.name}")
            try:
                workspace.write(file.name, file.read_bytes())
            except OSError as error:
                raise InvalidRequestError(f"cannot read {file}: {error.strerror}") from None
        _server(workspace).run()
    return 0


def _server(workspace: "Workspace") -> Any:
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import CallToolResult

    turn, checkpoints, forgetting = asyncio.Lock(), list[int](), set[asyncio.Task[None]]()

    async def step(work: Callable[..., Any], *arguments: Any) -> Any:
        async with turn:  # So that a cancel stops no other call's cell.
            try:
                return await asyncio.to_thread(work, *arguments)
            except ExecutionerError as error:
                raise ToolError(str(error)) from None
            except asyncio.CancelledError:
                workspace.interrupt()
                raise

    async def execute(code: str) -> Any:
        """Run Python as a notebook cell, in a sandbox. Variables and files last from one call to the next.

        Returns what it prints, the value of its last expression, its matplotlib figures, and the files it has changed.
        """
        cell = await step(workspace.execute, code)
        return CallToolResult(content=_content(cell), is_error=cell.error is not None)

    async def write_file(path: str, content: str, is_base64: bool = False) -> str:
        """Create or replace a file in the working folder."""
        try:
            data = base64.b64decode(content, validate=True) if is_base64 else content.encode()
        except ValueError as error:
            raise ToolError(f"the content cannot be decoded: {error}") from None
        await step(workspace.write, path, data)
        return f"Wrote {len(data)} bytes."

    async def read_file(path: str) -> Any:
        """Read a file of the working folder: text, an image, or else its bytes."""
        if len(data := await step(workspace.read, path)) > _MAX_FILE_BYTES:
            raise ToolError(f"the file has {len(data)} bytes, and at most {_MAX_FILE_BYTES} can be returned")
        return CallToolResult(content=[_file(path, data)])

    async def list_files() -> str:
        """List the files of the working folder."""
        return _cut("\n".join(await step(workspace.files))) or "There are no files."

    async def delete_file(path: str) -> str:
        """Remove a file or a folder from the working folder."""
        await step(workspace.delete, path)
        return "Deleted."

    async def checkpoint() -> str:
        """Keep the variables and the files as they are now, to roll back to later. Only the last 20 are kept."""
        making = asyncio.ensure_future(step(workspace.checkpoint))
        try:
            checkpoints.append(number := await asyncio.shield(making))
        except asyncio.CancelledError:
            forgetting.add(task := asyncio.create_task(forget(making)))
            task.add_done_callback(forgetting.discard)
            raise
        if len(checkpoints) > _MAX_CHECKPOINTS:
            await step(workspace.forget, checkpoints.pop(0))
        return f"Checkpoint {number}."

    async def forget(making: Awaitable[int]) -> None:
        """A checkpoint whose number the agent never got."""
        with contextlib.suppress(ToolError):
            await step(workspace.forget, await making)

    async def rollback(checkpoint: int = 0) -> str:
        """Put the variables and the files back to a checkpoint, by default the latest. It can be used again."""
        if checkpoint <= 0 and not checkpoints:
            raise ToolError("there is no checkpoint yet")
        lost = await step(workspace.rollback, checkpoint if checkpoint > 0 else checkpoints[-1])
        return f"Rolled back, but these are gone: {', '.join(lost)}." if lost else "Rolled back."

    server = MCPServer("executioner", version=executioner.__version__, log_level="WARNING")
    for tool in (execute, write_file, read_file, list_files, delete_file, checkpoint, rollback):
        server.add_tool(tool, structured_output=False)
    return server


def _content(cell: "Cell") -> list[Any]:
    from mcp.types import TextContent

    shown = [*cell.displays, *filter(None, [cell.value])]
    lines = [cell.stdout, cell.stderr, *(each.get("text/plain", b"").decode(errors="replace") for each in shown)]
    for title, paths in (("Files written", cell.changed_files), ("Files deleted", cell.deleted_files)):
        lines.append(f"{title}: {', '.join(paths)}" if paths else "")
    lines.append(f"{cell.error.kind}: {cell.error}" if cell.error else "")
    lines.append("The cell was undone: variables and files are as before it." if cell.rolled_back else "")
    if gone := ", ".join(cell.not_restored):
        lines.append(f"Variables and files are as before the cell, but these are gone: {gone}.")
    lines.append("All variables are lost. The files are still there." if cell.variables_lost else "")
    images = [(kind, each[kind]) for each in shown for kind in _IMAGES if kind in each]
    images += [("image/png", each) for each in cell.figures]
    text = "\n".join(_cut(line.rstrip()) for line in lines if line) or "Done."
    return [TextContent(text=text), *(_image(*each) for each in images)]


def _file(path: str, data: bytes) -> Any:
    from mcp.types import BlobResourceContents, EmbeddedResource, TextContent

    if (kind := mimetypes.guess_type(path)[0]) and kind in _IMAGES:
        return _image(kind, data)
    try:
        return TextContent(text=_cut(data.decode()))
    except UnicodeError:
        blob = base64.b64encode(data).decode()
        return EmbeddedResource(resource=BlobResourceContents(uri=Path("/", path).as_uri(), mime_type=kind, blob=blob))


def _image(kind: str, data: bytes) -> Any:
    from mcp.types import ImageContent

    return ImageContent(data=base64.b64encode(data).decode(), mime_type=kind)


def _cut(text: str) -> str:
    """A model has little room."""
    half, more = _MAX_TEXT // 2, len(text) - _MAX_TEXT
    return f"{text[:half]}\n[... {more} characters cut ...]\n{text[-half:]}" if more > 0 else text
