"""A folder on loopback, and what its pages say."""

import functools
import html
import http.server
import re
import subprocess
import sys
import threading
from contextlib import contextmanager

from fixtures.cache import CACHE
from support.python import output_of


@contextmanager
def served(folder):
    """Yields its URL, and a list of the paths that were asked for."""
    paths = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            paths.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", paths
        finally:
            server.shutdown()


def commands_on(page, url):
    """The words of each, as the page's script leaves them."""
    commands = re.findall(r"<pre>(.*?)</pre>", page.read_text(), re.DOTALL)
    return [html.unescape(text).replace("URL-OF-THIS-PAGE", url).split() for text in commands]


def run_installer(words, pypi, *more, target=None, python=sys.executable, env=None):
    """Runs a page's command on Linux, for Windows' wheels if there is a `target` folder."""
    if words[0] == "uv":
        command = [CACHE / "uv/bin/uv", *words[1:], "--python", python, "--no-cache"]
        command += ["--default-index", pypi, *["--python-platform", "windows"] * bool(target)]
    else:
        command = [sys.executable, "-m", "pip", *["--python", python] * (not target), *words[1:]]
        command += ["--no-cache-dir", "--disable-pip-version-check", "--index-url", pypi]
        command += ["--platform", "win_amd64", "--only-binary", ":all:"] * bool(target)
    command += [*["--target", target] * bool(target), *more]
    env = {"PIP_CONFIG_FILE": "/dev/null"} | (env or {})
    return output_of(subprocess.run(command, capture_output=True, text=True, env=env))
