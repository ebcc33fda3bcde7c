"""Builds the server and the library with cargo, and puts both in the wheel."""

from __future__ import annotations

import json
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
        try:
            report = subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, check=True).stdout
        except FileNotFoundError:
            raise SystemExit("building from source needs Rust and a C compiler; install them first") from None

        built = {it["target"]["name"]: it for it in map(json.loads, report.splitlines()) if "filenames" in it}
        server = Path(built["sqlite-kv-mcp"]["executable"])
        library = next(
            it for it in map(Path, built["kv"]["filenames"]) if it.suffix in (".so", ".dylib", ".dll")
        )
        build_data["shared_scripts"][str(server)] = server.name
        build_data["force_include"][str(library)] = f"sqlite_kv/kv{library.suffix}"
        # Neither links to Python, so one wheel serves every Python on this platform.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
