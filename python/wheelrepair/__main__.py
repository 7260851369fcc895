import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> None:
    # pip's mkl and nvidia packages are looked for in this environment, activated or not.
    if sys.prefix != sys.base_prefix:
        os.environ.setdefault("VIRTUAL_ENV", sys.prefix)
    command = [str(Path(__file__).parent / "bin" / "wheelrepair"), *sys.argv[1:]]
    if os.name != "nt":
        os.execv(command[0], command)
    # The program gets Ctrl-C too, and must be left to clean up.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([command[0] + ".exe", *command[1:]]))


if __name__ == "__main__":
    main()
