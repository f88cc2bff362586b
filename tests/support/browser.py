# SPDX-License-Identifier: GPL-2.0-only
"""Headless Chromium on local files, driven through its DevTools pipe."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .cli import PATIENCE

# No name resolves, and nothing runs in the background. The sandbox cannot start as root or in most containers.
FLAGS = """--headless --remote-debugging-pipe --no-sandbox --no-zygote --disable-gpu --no-first-run --disable-extensions
    --disable-background-networking --disable-component-update --disable-sync --disable-default-apps --disable-breakpad
    --disable-dev-shm-usage --no-pings --hide-scrollbars --disable-lcd-text""".split() + ["--host-resolver-rules=MAP * ~NOTFOUND"]
COMMAND_FD, REPLY_FD = 3, 4


def unavailable():
    return None if shutil.which("chromium") else "chromium is not installed"


class Browser:
    """One tab. `complaints` has what its page logged or threw, and `requests` the addresses it asked for."""

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (their_commands, commands), (self._replies, their_replies) = os.pipe(), os.pipe()

        def place_pipes():
            moved = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, REPLY_FD + 1) for fd in (their_commands, their_replies)]
            os.dup2(moved[0], COMMAND_FD)
            os.dup2(moved[1], REPLY_FD)

        self._process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={self._home.name}", "about:blank"],
            env=os.environ | {"TMPDIR": self._home.name, "XDG_CONFIG_HOME": self._home.name},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            preexec_fn=place_pipes, close_fds=False, process_group=0,
        )
        os.close(their_commands)
        os.close(their_replies)
        self._commands = open(commands, "wb")
        self._unread, self._last_id, self._session = b"", 0, {}
        self.complaints, self.requests, self._loaded = [], [], False
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        return self

    def __exit__(self, *exception):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._commands.close()
        os.close(self._replies)
        self._home.cleanup()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], PATIENCE)[0], "chromium does not answer"
            more = os.read(self._replies, 1 << 20)
            assert more, "chromium has ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.complaints.append(message["params"])
        if event == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self._loaded |= event == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self._last_id += 1
        self._commands.write(json.dumps({"id": self._last_id, "method": method, "params": params, **self._session}).encode() + b"\0")
        self._commands.flush()
        while (reply := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, path, width=1200, height=900, dark=False):
        """Returns once the page has been painted."""
        self.resize(width, height)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])
        self.complaints, self.requests, self._loaded = [], [], False
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self._loaded:
            self._receive()
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.textContent)")

    def click(self, selector, text=""):
        """The first match whose text contains `text`."""
        self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].find(node => node.textContent.includes({json.dumps(text)})).click()")

    def focus(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def boxes(self, selector):
        """Where each match is in the window."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.getBoundingClientRect().toJSON())")

    def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y)

    def resize(self, width, height=900):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def drag(self, selector, start, end):
        """Between two points, given as fractions of the element's width and height."""
        box = self.evaluate(f"""(node => (node.scrollIntoView({{block: "center"}}), node.getBoundingClientRect().toJSON()))
            (document.querySelector({json.dumps(selector)}))""")
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + x * box["width"], y=box["y"] + y * box["height"])

    def screenshot(self, path):
        """Of the whole page."""
        clip = self.call("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"]))
