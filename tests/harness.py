"""Runs the program under test."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DAYBOOK_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "daybook"


def shared(name):
    """A public data file from beside the checkout. Without it a test skips, except in CI."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        if os.environ.get("CI") and path.parents[len(Path(name).parts) - 1].exists():
            pytest.fail(f"{path} is missing")
        pytest.skip(f"needs ../shared/{name}")
    return path


def driver(name):
    """A program built from tests/drivers/."""
    return BUILD / "tests" / name


class Daybook:
    def __init__(self, warehouse):
        self.warehouse = Path(warehouse)

    def run(self, *arguments, ranks=1, settings=None, status=0, env=None, **options):
        """Runs one command and checks its exit status. ranks=None leaves the choice to daybook."""
        command = [PROGRAM, "-w", self.warehouse, *arguments]
        if ranks:
            command += ["--ranks", ranks]
        for key, value in (settings or {}).items():
            command += ["--set", f"{key}={value}"]
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            [str(word) for word in command],
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=os.environ | (env or {}),
            timeout=options.pop("timeout", 300),
            **options,
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        """The objects that a command prints with --json."""
        return json_lines(self.run(*arguments, "--json", **options).stdout)

    def error(self, *arguments, status=1, **options):
        """What a failing command says."""
        return self.run(*arguments, status=status, **options).stderr

    def rows(self, table, dt=None, to=None):
        """A table's rows, through the JSON-lines export."""
        days = (["--dt", dt] if dt else []) + (["--to", to] if to else [])
        return json_lines(self.run("export", table, *days, "--format=jsonl", "--out=-").stdout)


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]
