"""The rows of the benchmark: each one's input, contestants and targets."""

import datetime
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import collection
import queries
from engines import DETAIL, RANKS, Counts, Daybook, Peers, summary
from inputs import DAY, Input, Inputs, Skipped, shared
from measure import BenchError, Command, Job, Result, execute, race, run_untimed
from report import MB, Figure, Outcome

NO_DEDUP = ("--set", "wash.dedup=false")
BUDGET_MB = 256


@dataclass
class Bench:
    daybook: Daybook
    peers: Peers
    inputs: Inputs
    events: int
    repeats: int

    def generated(self, *options: object) -> Input:
        return self.inputs.generated(self.events, *options)

    def check_agreement(self, data: Input, peer_jobs: list[Job]) -> Result:
        """The peers keep duplicates, so daybook does too for this. Gives that run."""
        job = self.daybook.main_job(data, *RANKS, *NO_DEDUP, name="daybook, no dedup")
        result = run_untimed(job)
        app = summary(result)
        ours = Counts(app["kept"], app["devices"], app["sessions"])
        for peer_job in peer_jobs:
            if (theirs := self.peers.counts(peer_job)) != ours:
                raise BenchError(f"{peer_job.name} has {theirs}, but daybook has {ours}")
        return result

    def beside_peers(
        self, data: Input, target: float | None, job: Job | None = None, sorted_too: bool = False
    ) -> Outcome:
        self.peers.install()
        peer_jobs = self.peers.main_jobs(data, sorted_too)
        results = race([job or self.daybook.main_job(data, *RANKS), *peer_jobs], self.repeats)
        timed, checked = summary(results[0]), summary(self.check_agreement(data, peer_jobs))
        if timed["kept"] + timed["duplicates"] != checked["kept"]:
            raise BenchError(f"the timed run gave {timed}, but the checked one {checked}")
        fastest = min(results[1:], key=lambda result: result.seconds)
        return Outcome(results, [speed(results[0], fastest, target)])

    def with_reference(self, data: Input, what: str, load: Command) -> Outcome:
        plain = self.daybook.main_job(data, *RANKS)
        richer = self.daybook.main_job(data, *RANKS, name=f"daybook, {what}")
        richer.setup.append(load)
        before, after = race([plain, richer], self.repeats)
        if summary(after)["located"] <= summary(before)["located"]:
            raise BenchError(f"no more events were placed with {what} than without")
        added = 100 * (after.seconds / before.seconds - 1)
        return Outcome([before, after], [Figure(f"time added by {what}", added, "under", 25, "%")])


def speed(ours: Result, theirs: Result, target: float | None) -> Figure:
    what, ratio = f"speed, against {theirs.job.name}", theirs.seconds / ours.seconds
    return Figure(what, ratio, "at least", target) if target else Figure(what, ratio)


def one_sdk(bench: Bench) -> Outcome:
    """One SDK, in one file"""
    outcome = bench.beside_peers(bench.generated(), 5, sorted_too=True)
    ours, *peers = outcome.results
    lean = min(peers, key=lambda result: result.memory)
    small = min(peers, key=lambda result: result.output)
    sorting = [result for result in peers if result.job.name.endswith("sorted")]
    if sorting:
        outcome.figures.append(speed(ours, min(sorting, key=lambda result: result.seconds), None))
    outcome.figures += [
        Figure(f"memory, against {lean.job.name}", ours.memory / lean.memory, "at most", 1 / 4),
        Figure(f"output, against {small.job.name}", ours.output / small.output, "at most", 2 / 3),
    ]
    return outcome


def avx2(bench: Bench) -> Outcome:
    """The same, with AVX2 forced"""
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        raise Skipped("this processor has no AVX2")
    data = bench.generated()
    job = bench.daybook.main_job(data, *RANKS)
    job.env["DAYBOOK_VECTOR"] = "avx2"
    return bench.beside_peers(data, 4, job)


def export(bench: Bench) -> Outcome:
    """`export` to JSON lines and CSV, beside DuckDB reading its Parquet"""
    bench.peers.install()
    data = bench.generated()
    parquet = bench.peers.main_job("duckdb", data)
    run_untimed(parquet)
    warehouse = bench.check_agreement(data, [parquet]).job.folder
    outcome = Outcome()
    for form, duckdb_form in (("jsonl", "json"), ("csv", "csv")):
        ours = [bench.daybook.program, "-w", warehouse, "export", "dwd.event_log_detail", *RANKS]
        ours += ["--dt", DAY, "--format", form, "--out", "rows"]
        copy = f"COPY (FROM '{parquet.folder}/*.parquet') TO 'rows' (FORMAT {duckdb_form})"
        folder = warehouse.with_name("export")
        jobs = [Job(f"daybook, {form}", folder, [ours])]
        jobs += [Job(f"DuckDB, {form}", folder, [bench.peers.query(copy)])]
        results = race(jobs, bench.repeats)
        outcome.results += results
        outcome.figures.append(speed(results[0], results[1], 2))
    return outcome


def parquet(bench: Bench) -> Outcome:
    """`export` to Parquet, beside DuckDB rewriting that export"""
    bench.peers.install()
    data = bench.generated()
    warehouse = run_untimed(bench.daybook.main_job(data, *RANKS)).job.folder
    ours = [bench.daybook.program, "-w", warehouse, "export", "dwd.event_log_detail", *RANKS]
    ours += ["--dt", DAY, "--format", "parquet", "--out", "rows"]
    source = run_untimed(Job("source", warehouse.with_name("source"), [ours])).job.folder
    rows = f"read_parquet('{source}/rows/*/*.parquet', hive_partitioning = false)"
    folder, outcome = warehouse.with_name("export"), Outcome()
    for codec in "snappy", "zstd":
        copy = f"COPY (FROM {rows}) TO 'rows' (FORMAT parquet, COMPRESSION {codec})"
        jobs = [Job(f"daybook, {codec}", folder, [[*ours, "--compression", codec]])]
        jobs += [Job(f"DuckDB, {codec}", folder, [bench.peers.query(copy)])]
        results = race(jobs, bench.repeats)
        outcome.results += results
        outcome.figures.append(speed(results[0], results[1], 2))
    return outcome


def query(bench: Bench) -> Outcome:
    """Sixteen queries, beside DuckDB 2.0 on Parquet"""
    return queries.outcome(bench.daybook, bench.generated(), bench.repeats)


def ranks(bench: Bench) -> Outcome:
    """Two ranks against one"""
    data = bench.generated()
    jobs = [bench.daybook.main_job(data, *RANKS)]
    jobs += [bench.daybook.main_job(data, "--ranks", 1, name="daybook, one rank")]
    two, one = race(jobs, bench.repeats)
    return Outcome([two, one], [speed(two, one, 1.8)])


def boundaries(bench: Bench) -> Outcome:
    """Real district boundaries loaded"""
    datum = ("--set", "geo.boundaries_datum=gcj02")
    load = bench.daybook.command("load", "boundaries", shared("geo/districts.geojson.gz"), *datum)
    return bench.with_reference(bench.generated(), "boundaries", load)


def ip(bench: Bench) -> Outcome:
    """A real IP database loaded; half of the visits have no position"""
    load = bench.daybook.command("load", "ip", shared("geo/ip2region.xdb"))
    return bench.with_reference(bench.generated("--no-position", 0.5), "IP", load)


def three_sdks(bench: Bench) -> Outcome:
    """Three SDKs, mixed line by line"""
    return bench.beside_peers(bench.generated("--sdks", 3), 4)


def heavy(bench: Bench) -> Outcome:
    """One device sends 40% of the events"""
    return bench.beside_peers(bench.generated("--heavy", 0.4), 4)


def unique(bench: Bench) -> Outcome:
    """Positions, addresses and a property never repeat"""
    return bench.beside_peers(bench.generated("--unique"), 3)


def real(bench: Bench) -> Outcome:
    """A real log, multiplied with fresh ids and times"""
    return bench.beside_peers(bench.inputs.real(bench.events), 5)


def gzip(bench: Bench) -> Outcome:
    """Four gzip files"""
    return bench.beside_peers(bench.generated("--files", 4, "--gzip"), 3)


def small_files(bench: Bench) -> Outcome:
    """2,000 small files"""
    return bench.beside_peers(bench.generated("--files", 2000), 3)


def shuffled(bench: Bench) -> Outcome:
    """Lines in random order"""
    return bench.beside_peers(bench.inputs.generated(bench.events, shuffled=True), None)


def tiny(bench: Bench) -> Outcome:
    """A day of 1,000 lines, with no launcher"""
    (result,) = race([bench.daybook.main_job(bench.inputs.generated(1000))], bench.repeats)
    return Outcome([result], [Figure("time", result.seconds, "under", 0.15, "s")])


def backfill(bench: Bench) -> Outcome:
    """Day 30 of a backfill against day 2; each has a tenth of the lines"""
    second, last = (str(datetime.date.fromisoformat(DAY) + datetime.timedelta(n)) for n in (1, 29))
    data = bench.inputs.generated(bench.events // 10, "--to", last)
    run = bench.daybook.command("run", DETAIL, "--dt", DAY, "--to", last, "--json", *RANKS)
    job = bench.daybook.job("daybook, 30 days", data, run)
    job.setup.append(bench.daybook.command("load", "app", data.logs))
    (result,) = race([job], bench.repeats)
    builds = [json.loads(line) for printed in result.printed for line in printed.splitlines()]

    def seconds(day: str) -> float:
        return float(min(build["seconds"] for build in builds if build["dt"] == day))

    return Outcome([result], [
        Figure("time of day 2", seconds(second), unit="s"),
        Figure("time of day 30, against day 2", seconds(last) / seconds(second), "under", 1.5),
    ])


def bounded(bench: Bench) -> Outcome:
    """Four times the lines under --memory 256M, 40% from one device, against a tenth of that"""
    def job(lines: int, name: str, *options: object) -> Job:
        data = bench.inputs.generated(lines, "--heavy", 0.4)
        made = bench.daybook.main_job(data, *RANKS, *options, name=name)
        # A system may drop idle pages with memory to spare, and this input takes long enough to
        # make and to read for that. Pages that have been read only once are the first to go.
        for log in [*data.logs.iterdir()] * 2:
            made.setup.append(["dd", f"if={log}", "of=/dev/null", "bs=1M"])
        return made

    lines, budget = 4 * bench.events, ("--memory", f"{BUDGET_MB}M")
    idle = run_untimed(job(1, "idle", "--dry-run")).largest_process
    (small,) = race([job(lines // 10, f"daybook, {lines // 10:,} lines", *budget)], bench.repeats)
    (large,) = race([job(lines, f"daybook, {lines:,} lines", *budget)], bench.repeats)
    free = run_untimed(job(lines, "unbounded"))
    if len({(bench.daybook.content(each), str(summary(each))) for each in (large, free)}) > 1:
        raise BenchError("the rows differ from those of an unbounded run")
    peak = (large.largest_process - idle) / MB
    return Outcome([small, large], [
        Figure("time of ten times the lines", large.seconds / small.seconds, "at most", 13),
        Figure(f"a rank's peak, less {idle / MB:.0f} MB idle", peak, "at most", BUDGET_MB, "MB"),
    ])


def mall_job(bench: Bench, logs: Path, *options: object) -> Job:
    run = bench.daybook.command("run", "dwd.start_log", "--dt", DAY, f"--input=mall={logs}")
    return Job("daybook", bench.daybook.scratch / "daybook", [[*run, "--json", *options]])


def mall_beside_duckdb(bench: Bench, logs: Path) -> Outcome:
    bench.peers.install()
    peer = bench.peers.mall_logs_job(logs)
    ours, theirs = race([mall_job(bench, logs, *RANKS), peer], bench.repeats)
    for table, counts in json.loads(ours.printed[-1])["mall"]["tables"].items():
        count = f"SELECT count(*) FROM '{peer.folder}/{table.removeprefix('dwd.')}.parquet'"
        if (rows := json.loads(execute(bench.peers.query(count), peer))) != [counts["rows"]]:
            raise BenchError(f"DuckDB has {rows} rows in {table}, but daybook {counts['rows']}")
    return Outcome([ours, theirs], [speed(ours, theirs, 4)])


def mall_logs(bench: Bench) -> Outcome:
    """Two fifths as many mall lines, to the 17 log tables"""
    return mall_beside_duckdb(bench, bench.inputs.mall(bench.events * 2 // 5))


def mall_real(bench: Bench) -> Outcome:
    """The same for a real mall log, multiplied with fresh devices and times"""
    return mall_beside_duckdb(bench, bench.inputs.real_mall(bench.events * 2 // 5))


def mall_tiny(bench: Bench) -> Outcome:
    """A day of 1,000 mall lines that fills all 17 tables, with no launcher"""
    (result,) = race([mall_job(bench, bench.inputs.mall(1000, "mix"))], bench.repeats)
    return Outcome([result], [Figure("time", result.seconds, "under", 0.15, "s")])


def ship(bench: Bench) -> Outcome:
    """One shipper to one collector, until the lines are in ODS; and an idle shipper"""
    return collection.shipping_outcome(bench.daybook, bench.generated(), bench.repeats)


def kafka(bench: Bench) -> Outcome:
    """A fifth of the lines into a mock Kafka, and then from it into ODS"""
    log = collection.log_of(bench.inputs.generated(bench.events // 5))
    return Outcome(figures=collection.rates(bench.daybook, log, collection.through_kafka,
                                            bench.repeats))


def rolls(bench: Bench) -> Outcome:
    """A fifth of the lines in a day's 4,320 rolls, against one load"""
    lines = bench.events // 5
    data = bench.inputs.generated(lines)
    return collection.rolls_outcome(bench.daybook, data, lines, bench.repeats)


# Rows that read the same input are neighbours, so that it is made once.
ROWS: dict[str, Callable[[Bench], Outcome]] = {
    row.__name__.replace("_", "-"): row
    for row in (
        one_sdk, avx2, export, parquet, query, ranks, boundaries, ip, three_sdks, heavy,
        unique, real, gzip, small_files, shuffled, tiny, backfill, bounded,
        mall_logs, mall_real, mall_tiny,
        ship, kafka, rolls,
    )
}
