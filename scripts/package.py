#!/usr/bin/env python3
"""Pack the programs in build/release and build/windows into dist/."""

import base64
import hashlib
import platform
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
# Compiled into both programs, but installed only in the Linux build's environment.
HEADER_ONLY = ("cli11", "fmt", "nlohmann_json", "tomlplusplus")

Files = dict[str, bytes]


def files_below(folder: Path) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def installed_files(preset: str) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        command = ["cmake", "--install", f"build/{preset}", "--component=wheel", "--prefix", folder]
        subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        return files_below(Path(folder))


def write_zip(path: Path, files: Files) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/bin/" in name else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    print(path.relative_to(ROOT))


def write_wheel(version: str, platform_tag: str, installed: Files) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    info = f"wheelrepair-{version}.dist-info"
    tag = f"py3-none-{platform_tag}"
    entry_point = project["scripts"]["wheelrepair"]
    texts = {
        "METADATA": (
            f"Metadata-Version: 2.4\nName: wheelrepair\nVersion: {version}\n"
            f"Summary: {project['description']}\nLicense-Expression: {project['license']}\n"
            f"License-File: LICENSE\nRequires-Python: {project['requires-python']}\n"
            f"Description-Content-Type: text/markdown\n\n{(ROOT / 'README.md').read_text()}"
        ),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: package.py\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\nwheelrepair = {entry_point}\n",
        "licenses/LICENSE": (ROOT / "LICENSE").read_text(),
    }
    files = {n: d for n, d in files_below(ROOT / "python").items() if n.endswith(".py")}
    files |= installed | {f"{info}/{name}": text.encode() for name, text in texts.items()}
    rows = []
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        rows.append(f"{name},sha256={digest},{len(data)}\n")
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    write_zip(DIST / f"wheelrepair-{version}-{tag}.whl", files)


def main() -> None:
    banner = subprocess.check_output([ROOT / "build/release/wheelrepair", "--version"], text=True)
    version = banner.split()[1]
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()

    linux = installed_files("release")
    notices = tuple(f"wheelrepair/licenses/{library}" for library in HEADER_ONLY)
    windows = installed_files("windows") | {n: d for n, d in linux.items() if n.startswith(notices)}

    glibc = platform.libc_ver()[1].replace(".", "_")
    write_wheel(version, f"manylinux_{glibc}_{platform.machine()}", linux)
    write_wheel(version, "win_amd64", windows)
    plain = {n.removeprefix("wheelrepair/").removeprefix("bin/"): d for n, d in windows.items()}
    plain |= {name: (ROOT / name).read_bytes() for name in ("LICENSE", "README.md")}
    write_zip(DIST / f"wheelrepair-{version}-windows-x64.zip", plain)


if __name__ == "__main__":
    main()
