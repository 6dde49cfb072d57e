"""Serves the work through Py4J until stdin ends. Prints its port."""

import sys

import work
from py4j.clientserver import ClientServer, JavaParameters, PythonParameters

server = ClientServer(JavaParameters(), PythonParameters(port=0, daemonize=True, daemonize_connections=True), work)
print(server.get_callback_server().get_listening_port(), flush=True)
sys.stdin.read()
