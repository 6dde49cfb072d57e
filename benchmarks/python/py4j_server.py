"""Serves the work through Py4J until stdin ends. Prints its port."""

import sys

import work
from py4j.clientserver import ClientServer, JavaParameters, PythonParameters

python = PythonParameters(port=0, daemonize=True, daemonize_connections=True)
server = ClientServer(JavaParameters(auto_convert=True), python, work)
print(server.get_callback_server().get_listening_port(), flush=True)
sys.stdin.read()
