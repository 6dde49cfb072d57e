"""The least that a gRPC server with a worker can do: relay each message of a stream to a child, and back.

Serves the Unix socket named by its argument until stdin ends.
"""

import asyncio
import socket
import subprocess
import sys

import grpc

CHILD = """
import os
while message := os.read(0, 4096):
    os.write(0, message)
"""


async def serve(path):
    ours, theirs = socket.socketpair()
    subprocess.Popen([sys.executable, "-c", CHILD], stdin=theirs)
    reader, writer = await asyncio.open_connection(sock=ours)

    async def relay(_requests, context):
        while (message := await context.read()) is not grpc.aio.EOF:
            writer.write(message)
            await context.write(await reader.readexactly(len(message)))

    methods = {"Echo": grpc.stream_stream_rpc_method_handler(relay)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("bench", methods)])
    server.add_insecure_port(f"unix://{path}")
    await server.start()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await server.stop(None)


asyncio.run(serve(sys.argv[1]))
