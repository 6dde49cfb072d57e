"""The functions of `work.py` behind FastAPI, on uvicorn with uvloop. Bodies are raw, and nothing is validated."""

import logging
import os
import socket
import sys
import threading

import uvicorn
import work
from fastapi import FastAPI, Request, Response

app = FastAPI()
logging.getLogger().addHandler(logging.NullHandler())


@app.post("/shout")
async def shout(request: Request):
    return Response(work.shout((await request.body()).decode()).encode())


@app.post("/twice")
async def twice(request: Request):
    return Response(work.twice_bytes(await request.body()))


@app.post("/add")
async def add(request: Request):
    return Response(str(work.add(*await request.body())))


@app.post("/length")
async def length(request: Request):
    return Response(str(work.length(await request.body())))


@app.post("/warn")
async def warn():
    return Response(str(work.warn()))


@app.post("/refuse")
async def refuse():
    try:
        work.refuse()
    except ValueError as error:
        return Response(str(error), 422)


def end_with_the_jvm():
    sys.stdin.read()
    os._exit(0)


listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=end_with_the_jvm).start()
print(listener.getsockname()[1], flush=True)
config = uvicorn.Config(app, loop="uvloop", http="httptools", log_level="warning", access_log=False)
uvicorn.Server(config).run([listener])
