"""The rows for what must not grow: memory under --memory, and the cost of many files or commits."""

import json
import resource
from pathlib import Path

from collection import SERVE, check_complete, running, shipping
from inputs import DAY, DAY_MS, DAY_START_MS
from measure import BenchError, Command, Job, empty, execute
from report import Figure, Outcome
from rows import Bench

BUDGET_MIB = 128
NOON_MS = DAY_START_MS + DAY_MS // 2


def event(device: str, account: str = "", page: str = "/") -> str:
    return json.dumps({"deviceId": device, "account": account, "sessionId": "s",
                       "eventId": "pageView", "properties": {"url": page},
                       "timeStamp": NOON_MS}) + "\n"


def small_files(folder: Path, count: int) -> Path:
    empty(folder)
    for number in range(count):
        (folder / f"{DAY}.h{number}.log").write_text(event(f"d{number}"))
    return folder


def peaks_of(bench: Bench, label: str, steps: dict[str, Command]) -> list[Figure]:
    job, figures = Job(label, bench.daybook.scratch / "bounded", []), []
    empty(job.folder)
    for name, words in steps.items():
        peaks: list[int] = []
        command = bench.daybook.command(*words, "--ranks", 1, "--memory", f"{BUDGET_MIB}M")
        execute(command, job, peaks)
        peak = max(peaks) / 2**20
        figures.append(Figure(f"{label}: {name}", peak, "at most", BUDGET_MIB, "MiB"))
    return figures


def small_memory(bench: Bench) -> Outcome:
    """Peaks under --memory 128M: an account on very many devices, and a day of very many files"""
    devices, files, scratch = bench.events // 5, bench.events // 50, bench.daybook.scratch
    first, later = scratch / "first.log", scratch / "later.log"
    with first.open("w") as log:
        log.writelines(event(f"d{n}", "kiosk", f"/shop/item/{n}") for n in range(devices))
    later.write_text("".join(event(f"later{n}", "bob") for n in range(1000)))
    figures = peaks_of(bench, f"{devices:,} devices and pages", {
        "load": ["load", "app", first],
        "run": ["run"],
        "report": ["report", "--out", "report.html"],
        "forget": ["forget", "--account", "kiosk"],
        "a later load": ["load", "app", later],
        "a later run": ["run"],
    })
    select = "SELECT count(*) AS events FROM dwd.event_log_detail"
    answer = execute([bench.daybook.program, "-w", scratch / "bounded", "query", "--json", select])
    if (left := json.loads(answer)["events"]) != 1000:
        raise BenchError(f"{left} events are left, where only the later 1000 should be")
    folder = small_files(scratch / "files", files)
    steps: dict[str, Command] = {"load": ["load", "app", folder], "run": ["run"], "gc": ["gc"]}
    return Outcome(figures=figures + peaks_of(bench, f"{files:,} files", steps))


def seconds_to_ship(bench: Bench, count: int) -> float:
    """The shipper's, on the processor."""
    daybook, folder = bench.daybook, bench.daybook.scratch / "collected"
    files = small_files(daybook.scratch / "files", count)
    empty(folder)
    with running(daybook, folder, *SERVE) as collector:
        command = daybook.command(*shipping(collector.url(), files, "--once"))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        execute(command, Job("ship", folder, []))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if (stored := check_complete(daybook, folder)) != count:
        raise BenchError(f"ODS has {stored} of {count} lines")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ship_files(bench: Bench) -> Outcome:
    """A shipper's processor time for a fiftieth as many files, against a tenth of those"""
    count = bench.events // 50
    few, many = (min(seconds_to_ship(bench, each) for _ in range(bench.repeats))
                 for each in (count // 10, count))
    return Outcome(figures=[Figure(f"{count:,} files", many, unit="s"),
                            Figure("ten times the files", many / few, "at most", 13)])


GROWTH_ROWS = {row.__name__.replace("_", "-"): row for row in (small_memory, ship_files)}
