"""Signing tools for `--sign`, which osslsigncode stands behind."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

from fixtures.cache import cached
from fixtures.clean_python import clean_python
from fixtures.wine import to_windows
from support.program import from_windows

BUILDER = "wheelrepair test builder"
# osslsigncode has no build for Windows here, so the command only passes its arguments on.
MESSENGER = """
import json, os, sys, time
box = os.path.dirname(__file__)
with open(box + "/new", "w") as file:
    json.dump(sys.argv[1:], file)
os.replace(box + "/new", box + "/request")
while not os.path.exists(box + "/reply"):
    time.sleep(0.01)
with open(box + "/reply") as file:
    status = int(file.read())
os.remove(box + "/reply")
print("Successfully signed")
sys.exit(status)
"""


def _make_tool(folder):
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "36500"]
    request += ["-subj", f"/CN={BUILDER}", "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(request, cwd=folder, check=True, capture_output=True)
    # With a fixed time, the same file gets the same signature.
    sign = f"{shutil.which('osslsigncode')} sign -time 1700000000"
    sign += f" -certs '{folder}/certificate.pem' -key '{folder}/key.pem'"
    each = f'{sign} -in "$f" -out "$f.new" >/dev/null && /bin/mv "$f.new" "$f" || exit 1'
    (folder / "sign").write_text(f"#!/bin/sh\nfor f; do {each}; done\n")
    (folder / "sign").chmod(0o755)


def signing_tool():
    """It signs each of its arguments in place, on Linux."""
    return cached("builder", _make_tool) / "sign"


def sign_files(*paths):
    return subprocess.run([signing_tool(), *paths], check=False).returncode


def is_signed_by_builder(image, folder):
    (folder / "judged.dll").write_bytes(image)
    command = ["osslsigncode", "verify", "-CAfile", signing_tool().with_name("certificate.pem")]
    done = subprocess.run([*command, "-in", folder / "judged.dll"], capture_output=True)
    return done.returncode == 0


@contextmanager
def signer(tool, act=sign_files):
    """Yields a command for `tool`, and its calls. `act` takes the files and gives the exit code."""
    box = tool.folder / "O'Brien's tools"
    box.mkdir(exist_ok=True)
    (box / "sign.py").write_text(MESSENGER)
    calls, done = [], threading.Event()

    def serve():
        while not done.wait(0.01):
            if (box / "request").exists():
                calls.append(json.loads((box / "request").read_text()))
                (box / "request").unlink()
                (box / "answer").write_text(str(act(*map(from_windows, calls[-1][2:]))))
                (box / "answer").rename(box / "reply")

    spell = to_windows if tool.is_exe else str
    python = clean_python() if tool.is_exe else sys.executable
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield f"{spell(python)} \"{spell(box / 'sign.py')}\" /p 'a secret'", calls
    finally:
        done.set()
        thread.join()
