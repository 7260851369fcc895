"""The baseline: unpack a wheel, add files, hash everything and repack, with Python's zipfile.

Usage: python -m bench.baseline WHEEL OUTPUT [FILE...]
"""

import hashlib
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path


def main() -> None:
    wheel, output, *added = map(Path, sys.argv[1:])
    output.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as name:
        tree = Path(name)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tree)
        (tree / "added").mkdir()
        for file in added:
            shutil.copy(file, tree / "added")
        paths = sorted(path for path in tree.rglob("*") if path.is_file())
        for path in paths:
            with path.open("rb") as stream:
                hashlib.file_digest(stream, "sha256")
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in paths:
                archive.write(path, path.relative_to(tree))


if __name__ == "__main__":
    main()
