"""Builds the Go library into the wheel. It links to no Python, so one wheel serves every version."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "./libmercer"


class GoLibrary(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building Mercer needs Go 1.26 and a C compiler: install them, or use a wheel")
        self._scratch = tempfile.TemporaryDirectory()
        # An editable install imports the package from where it lies.
        library = Path(Path(self.root, "mercer") if version == "editable" else self._scratch.name, "libmercer.so")
        self._go("build", "-buildmode=c-shared", "-trimpath", "-ldflags=-s", "-o", str(library), LIBRARY)
        library.with_suffix(".h").unlink()
        if version != "editable":
            build_data["force_include"][str(library)] = "mercer/libmercer.so"
        build_data["extra_metadata"] |= self._licenses()
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{platform_tag(library)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _go(self, *arguments: str) -> str:
        return subprocess.check_output(["go", *arguments], cwd=self.root, env=os.environ | {"CGO_ENABLED": "1"}, text=True)

    def _licenses(self) -> dict[str, str]:
        """Return where the licences of the linked modules go, since they ask to go with a binary."""
        template = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}go {{.Root}}{{end}}"
        modules = dict(line.split(" ", 1) for line in self._go("list", "-deps", "-f", template, LIBRARY).splitlines())
        return {
            str(path): f"licenses/{module}/{path.name}"
            for module, folder in modules.items()
            for path in Path(folder).iterdir()
            if re.search("licen[cs]e|^copying|^notice", path.name, re.IGNORECASE)
        }


def platform_tag(library: Path) -> str:
    """Return the oldest platform that can load the library."""
    platform = re.sub("[-.]", "_", sysconfig.get_platform())
    glibc = [int(minor) for minor in re.findall(rb"GLIBC_2\.(\d+)", library.read_bytes())]
    return platform.replace("linux", f"manylinux_2_{max(glibc)}") if glibc else platform
