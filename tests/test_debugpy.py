"""debugpy, driven over the Debug Adapter Protocol on loopback, as an editor drives it."""

import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import funcvm

PROGRAM = """\
def tax(due):
    return due // 10
def invoice(price):
    due = price * 2
    due += tax(due)
    return due
print(invoice(10))
"""


class Editor:
    def __init__(self, connection):
        self.stream, self.numbers, self.unread = connection.makefile("rwb"), itertools.count(1), []

    def send(self, command, **arguments):
        request = {"seq": next(self.numbers), "type": "request", "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self.stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.stream.flush()

    def wait_for(self, key, value):
        while not (found := [each for each in self.unread if each.get(key) == value]):
            length = int(self.stream.readline().split(b":")[1])
            self.stream.readline()
            self.unread.append(json.loads(self.stream.read(length)))
        self.unread.remove(found[0])
        return found[0].get("body")

    def ask(self, command, **arguments):
        self.send(command, **arguments)
        return self.wait_for("command", command)

    def next_stop(self):
        thread = self.wait_for("event", "stopped")["threadId"]
        frame = self.ask("stackTrace", threadId=thread)["stackFrames"][0]
        scope = self.ask("scopes", frameId=frame["id"])["scopes"][0]["variablesReference"]
        variables = self.ask("variables", variablesReference=scope)["variables"]
        values = {each["name"]: each["value"] for each in variables}
        return thread, (frame["name"], frame["line"], values)


def connect(port, process):
    while process.poll() is None:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), timeout=100)
        time.sleep(0.05)
    pytest.fail("the program ended before it listened")


@pytest.mark.parametrize("launcher", [[], ["-m", "funcvm", "run"]], ids=["host", "vm"])
def test_a_breakpoint_shows_locals_and_steps_go_on(write, launcher):
    path = write("program.py", PROGRAM)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    debugpy = ["-m", "debugpy", "--listen", f"127.0.0.1:{port}", "--wait-for-client"]
    environment = {**os.environ, "PYTHONPATH": str(Path(funcvm.__file__).parents[1])}
    command = [sys.executable, "-Xfrozen_modules=off", *debugpy, *launcher, path]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            with connect(port, process) as connection:
                editor = Editor(connection)
                editor.ask("initialize", adapterID="test", pathFormat="path")
                editor.send("attach", justMyCode=True)
                editor.wait_for("event", "initialized")
                editor.ask("setBreakpoints", source={"path": str(path)}, breakpoints=[{"line": 5}])
                editor.ask("configurationDone")
                stops = []
                for action in ("stepIn", "stepOut", "next", "continue"):
                    thread, stop = editor.next_stop()
                    stops.append(stop)
                    editor.ask(action, threadId=thread)
                editor.wait_for("event", "terminated")
                editor.stream.close()
            assert process.stdout.readline() == "22\n"
        finally:
            process.kill()
    assert stops == [
        ("invoice", 5, {"due": "20", "price": "10"}),
        ("tax", 2, {"due": "20"}),
        ("invoice", 5, {"due": "20", "price": "10"}),
        ("invoice", 6, {"due": "22", "price": "10"}),
    ]
