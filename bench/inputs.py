"""Makes the logs that the rows read, and keeps one set on disk at a time."""

import itertools
import mmap
import os
import random
import re
import shutil
import string
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import empty, execute, say

SHARED = Path(__file__).resolve().parents[2] / "shared"
# The day of the real log, and where it starts in a new warehouse's zone.
DAY = "2021-06-05"
DAY_START_MS = 1_622_822_400_000
DAY_MS = 86_400_000

REAL_LINE = re.compile(
    rb'(\{"account":")([^"]*)(.*"deviceId":")([^"]*)(.*"sessionId":")([^"]*)(.*"timeStamp":)(\d+)'
)


class Skipped(Exception):
    """A row cannot run here."""


@dataclass
class Input:
    logs: Path  # a folder
    areas: Path
    areas_datum: str = "wgs84"
    camel_case: bool = False


def shared(name: str) -> Path:
    if not (SHARED / name).exists():
        raise Skipped(f"needs ../shared/{name}")
    return SHARED / name


def multiply_log(source: Path, target: Path, lines: int) -> None:
    """Copies of the log, spread over the day, each with its own accounts, devices and sessions."""
    events = [match.groups() for match in REAL_LINE.finditer(source.read_bytes())]
    ids = sorted({event[part] for event in events for part in (1, 3, 5)})
    times = [int(event[7]) for event in events]
    copies = -(-lines // len(events))
    step = (DAY_MS - 1 - (max(times) - min(times))) // copies
    letters = (string.ascii_letters + string.digits).encode()
    chance = random.Random(1)
    with open(target, "wb") as out:
        for copy in range(copies):
            fresh = {old: bytes(chance.choices(letters, k=len(old))) for old in ids}
            shift = DAY_START_MS + copy * step - min(times)
            out.writelines(
                b"%s%s%s%s%s%s%s%d}\n"
                % (a, fresh[account], b, fresh[device], c, fresh[session], d, int(time) + shift)
                for a, account, b, device, c, session, d, time
                in events[:lines - copy * len(events)]
            )


def multiply_mall_log(source: Path, target: Path, lines: int) -> None:
    """Copies of the log, moved to the day, each with its own devices and slightly later times."""
    pieces = re.split(rb'(15846\d{8}|15845\d{8}|"mid":")', source.read_bytes())
    shift = DAY_START_MS - 1_584_633_600_000
    with open(target, "wb") as out:
        for copy in range(-(-lines // b"".join(pieces).count(b"\n"))):
            moved = pieces.copy()
            moved[1::2] = [
                b"%d" % (int(piece) + shift + copy * 37) if piece.isdigit()
                else b"%s%d-" % (piece, copy)
                for piece in pieces[1::2]
            ]
            out.write(b"".join(moved))


def shuffle_lines(path: Path) -> None:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        starts = array("q", itertools.accumulate(map(len, file), initial=0))
        order = array("q", range(len(starts) - 1))
        random.Random(1).shuffle(order)
        path.unlink()
        with open(path, "wb") as out:
            out.writelines(text[starts[line]:starts[line + 1]] for line in order)


class Inputs:
    def __init__(self, program: Path, folder: Path, keep: bool) -> None:
        self.program = program
        self.folder = folder
        self.keep = keep
        self.current: Path | None = None

    def release(self) -> None:
        if self.current:
            shutil.rmtree(self.current, ignore_errors=True)
        self.current = None

    def provide(self, name: str, make: Callable[[Path], None]) -> Path:
        folder = self.folder / name
        if folder != self.current:
            self.release()
        if not folder.exists():
            say(f"  making {name}")
            unfinished = folder.with_name(f"{name}.tmp")
            self.current = unfinished
            empty(unfinished)
            make(unfinished)
            os.sync()
            unfinished.rename(folder)
            self.current = None if self.keep else folder
        return folder

    def generated(self, lines: int, *options: object, shuffled: bool = False) -> Input:
        def make(folder: Path) -> None:
            recipe = ["--peer-safe", "--dt", DAY, "--events", lines, *options]
            execute([self.program, "generate", "app", *recipe, "--out", folder, "-w", folder])
            if shuffled:
                shuffle_lines(folder / "app" / f"app_log_{DAY}.log")

        words = ["shuffled" if shuffled else "generated", lines, *options]
        folder = self.provide("-".join(str(word).lstrip("-") for word in words), make)
        return Input(folder / "app", folder / "areas.csv")

    def real(self, lines: int) -> Input:
        log, areas = shared(f"real/app/app_log_{DAY}.log"), shared("geo/areas.csv")
        folder = self.provide(f"real-{lines}", lambda to: multiply_log(log, to / log.name, lines))
        return Input(folder, areas, areas_datum="gcj02", camel_case=True)

    def mall(self, lines: int, dialect: str = "short") -> Path:
        def make(folder: Path) -> None:
            people = ["--devices", lines // 10, "--users", lines // 10]
            recipe = ["--dt", DAY, "--events", lines, "--dialect", dialect, *people]
            execute([self.program, "generate", "mall", *recipe, "--out", folder, "-w", folder])

        return self.provide(f"mall-{dialect}-{lines}", make) / "mall"

    def real_mall(self, lines: int) -> Path:
        log = shared("real/mall/v1-app-2020-03-20.log")
        name = f"real-mall-{lines}"
        return self.provide(name, lambda to: multiply_mall_log(log, to / "mall.log", lines))
