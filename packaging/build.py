#!/usr/bin/env python3
"""Builds this machine's packages: an archive with the program, its man pages and completions, and a wheel."""

import argparse
import base64
import hashlib
import json
import os
import platform
import re
import shutil
import stat
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NAME = "panewise"
LICENSES = ["LICENSE-APACHE", "LICENSE-MIT"]
COMPLETIONS = {
    "bash": f"share/bash-completion/completions/{NAME}",
    "fish": f"share/fish/vendor_completions.d/{NAME}.fish",
    "zsh": f"share/zsh/site-functions/_{NAME}",
}
OLDEST_MACOS = "11.0"


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, cwd=ROOT, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_program(profile: str) -> Path:
    env = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS} if sys.platform == "darwin" else None
    arguments = ["--locked", "--profile", profile, "--bin", NAME, "--message-format=json-render-diagnostics"]
    messages = map(json.loads, output_of("cargo", "build", *arguments, env=env).splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def manifest() -> dict[str, Any]:
    metadata = json.loads(output_of("cargo", "metadata", "--no-deps", "--format-version=1"))
    package: dict[str, Any] = metadata["packages"][0]
    return package


def platform_tag(system: str, processor: str, program: bytes) -> str:
    """Says where the wheel may be installed. On Linux that is by the newest glibc that the program asks for."""
    if system == "darwin":
        return f"macosx_{OLDEST_MACOS.replace('.', '_')}_{processor}"
    minors = [int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", program)]
    if system != "linux" or not minors:
        raise SystemExit("Packages are made only on macOS, and on Linux with glibc.")
    return f"manylinux_2_{max(minors)}_{processor}"


def lay_out(program: Path, prefix: Path) -> None:
    """Fills a folder as it would be installed under a prefix such as ~/.local."""
    for folder in ["bin", "share/man/man1", f"share/doc/{NAME}"]:
        (prefix / folder).mkdir(parents=True)
    shutil.copy(program, prefix / "bin" / NAME)
    output_of(program, "manpages", prefix / "share/man/man1", env={})
    for shell, path in COMPLETIONS.items():
        (prefix / path).parent.mkdir(parents=True)
        (prefix / path).write_text(output_of(program, "completions", shell, env={}), encoding="utf-8")
    for name in ["README.md", "ARCHITECTURE.md", *LICENSES]:
        shutil.copy(ROOT / name, prefix / "share/doc" / NAME)
    for name in ["config", "docs", "examples"]:
        shutil.copytree(ROOT / name, prefix / "share/doc" / NAME / name, ignore=shutil.ignore_patterns("*.py"))


def write_archive(prefix: Path, path: Path) -> None:
    def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        return entry

    with tarfile.open(path, "w:gz") as archive:
        archive.add(prefix, path.name.removesuffix(".tar.gz"), filter=without_owner)


def wheel_contents(prefix: Path, package: dict[str, Any], tag: str) -> dict[str, bytes]:
    release = f"{NAME}-{package['version']}"
    contents = {f"{release}.data/scripts/{NAME}": (prefix / "bin" / NAME).read_bytes()}
    for file in sorted((prefix / "share").rglob("*")):
        if file.is_file():
            contents[f"{release}.data/data/{file.relative_to(prefix)}"] = file.read_bytes()
    about = f"{release}.dist-info"
    for name in LICENSES:
        contents[f"{about}/licenses/{name}"] = (ROOT / name).read_bytes()
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {package['version']}",
        f"Summary: {package['description']}",
        f"License-Expression: {package['license']}",
        *(f"License-File: {name}" for name in LICENSES),
        "Description-Content-Type: text/markdown",
    ]
    contents[f"{about}/METADATA"] = "\n".join([*fields, "", ""]).encode() + (ROOT / "README.md").read_bytes()
    contents[f"{about}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = [f"{name},sha256={digest(content)},{len(content)}\n" for name, content in contents.items()]
    contents[f"{about}/RECORD"] = "".join([*record, f"{about}/RECORD,,\n"]).encode()
    return contents


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()


def write_wheel(contents: dict[str, bytes], path: Path) -> None:
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            mode = 0o755 if ".data/scripts/" in name else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="dist", help="the cargo profile (default: dist)")
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages", help="default: target/packages")
    arguments = parser.parse_args()

    program = compile_program(arguments.profile)
    package = manifest()
    tag = "py3-none-" + platform_tag(sys.platform, platform.machine(), program.read_bytes())
    release = f"{NAME}-{package['version']}"
    archive = arguments.out / f"{release}-{output_of('rustc', '--print', 'host-tuple').strip()}.tar.gz"
    wheel = arguments.out / f"{release}-{tag}.whl"
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, release)
        lay_out(program, prefix)
        write_archive(prefix, archive)
        write_wheel(wheel_contents(prefix, package, tag), wheel)
    print(archive, wheel, sep="\n")


if __name__ == "__main__":
    main()
