"""Raw logs are zstd. What release 0.1.0 stored, shipped or left in the inbox is gzip."""

import gzip
import json
import random
import subprocess
import tarfile
from collections import Counter

import pytest
from collect_tools import manifests, packet, stored_by_day
from erasure_tools import holders
from harness import ROOT, THOROUGH, Daybook, shared
from raw_files import raw_text

LOADED, SHIPPED = "2022-11-08", "2022-11-09"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(ROOT / "tests/released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, [m for m in archive if m.name.startswith("warehouse")])
    (tmp_path / "warehouse/jobs/ads/team.sql").unlink()
    return Daybook(tmp_path / "warehouse")


def files_of(daybook, day):
    manifest = manifests(daybook)[day]
    return [manifest["folder"] / file["path"] for file in manifest["files"]]


def line(device, time):
    event = {"deviceid": device, "eventid": "e", "sessionid": "s", "timestamp": time}
    return json.dumps(event | {"properties": {"a": "b"}}).encode() + b"\n"


def test_a_day_may_have_both_and_each_file_has_one(released, tmp_path):
    (old_file,) = files_of(released, LOADED)
    old, new = raw_text(old_file), line("newcomer", 1667880000000)
    old_rows = released.rows("ods.app_event_log", LOADED)
    (tmp_path / "start.log").write_bytes(old[:5000])
    (tmp_path / "new.log").write_bytes(new)
    (day,) = released.json("load", "app", *sorted(tmp_path.glob("*.log")), "--dt", LOADED)
    assert [file["outcome"] for file in day["files"]] == ["added", "begins"]
    files = {file.suffix: file for file in files_of(released, LOADED)}
    assert files[".gz"] == old_file
    assert subprocess.check_output(["zstdcat", files[".zst"]]) == new
    (built,) = released.json("run", "dwd.event_log_detail", "--dt", LOADED, ranks=2)
    assert built["app"]["lines"] == old.count(b"\n") + 1
    assert len(released.rows("ods.app_event_log", LOADED)) == len(old_rows) + 1

    device = released.rows("dwd.event_log_detail", LOADED)[-1]["deviceid"]
    assert device.encode() in old
    released.run("forget", "--device", device)
    released.run("forget", "--device", "newcomer")
    assert not holders(released, device, "newcomer")
    assert sum(len(raw_text(file)) for file in files_of(released, LOADED)) == len(old + new)
    released.run("verify")


def test_batches_of_gzip_are_rolled_and_merged_into_zstd(released):
    expected = stored_by_day(released)[SHIPPED]
    for n in range(20):
        # The first is large enough to be stored as it came, were it zstd.
        text = b"".join(line(f"d{n}-{i}", 1667966400000) for i in range(200 if n else 4000))
        expected += Counter(text.splitlines(keepends=True))
        batch = packet(text, file=n + 1, dt=SHIPPED, packed=gzip.compress(text, 1))
        (released.warehouse / f"inbox/1000000{n:016x}-{0:023x}.batch").write_bytes(batch)
        released.run("run", "dwd.start_log", "--dt", LOADED)
    assert not list(released.warehouse.glob("inbox/*"))
    assert stored_by_day(released)[SHIPPED] == expected
    assert {file.suffix for file in files_of(released, SHIPPED)} == {".zst"}
    released.run("verify")


def stored_size(daybook, path):
    daybook.run("load", "app", path, "--dt", LOADED)
    (file,) = files_of(daybook, LOADED)
    assert subprocess.check_output(["zstdcat", file]) == path.read_bytes()
    return file.stat().st_size


def test_the_real_log_takes_under_a_ninth_of_its_size(daybook):
    log = shared("real/app/app_log_2021-06-05.log")
    assert stored_size(daybook, log) < log.stat().st_size / 9


def test_text_with_few_commas_is_soon_left_to_zstds_own_search(daybook, tmp_path):
    log = tmp_path / "access.log"
    fields = shared("real/app/app_log_2021-06-05.log").read_bytes()[:5_000_000]
    log.write_bytes(fields + shared("real/events/accesslog-elastic.log").read_bytes() * 48)
    assert stored_size(daybook, log) < 1.3 * len(subprocess.check_output(["zstd", "-1c", log]))


def test_text_that_seldom_repeats_keeps_its_huffman_codes(daybook, tmp_path):
    chance, log = random.Random(1), tmp_path / "ids.log"
    log.write_text("".join(f'{{"a":1,"trace":"{chance.randbytes(200).hex()}"}}\n'
                           for _ in range(20_000)))
    assert stored_size(daybook, log) < 0.6 * log.stat().st_size


@pytest.mark.parametrize("seed", range(100 if THOROUGH else 2))
def test_any_bytes_come_back_after_lines_of_fields(daybook, tmp_path, seed):
    """The first frame decides how the next are compressed, whatever they hold."""
    chance = random.Random(seed)
    text = bytearray(shared("real/app/app_log_2021-06-05.log").read_bytes()[:4_300_000])
    while len(text) < 13_000_000:
        size = int(2 ** chance.uniform(0, 18))
        start = chance.randrange(len(text))
        text += chance.choice([
            lambda: chance.randbytes(size), lambda: text[start:start + size], lambda: b"," * size,
            lambda: bytes(size), lambda: bytes(chance.choices(b",\n\ta", k=size)),
            lambda: chance.randbytes(size).translate(None, b",\n\t"),
            lambda: (b"," + chance.randbytes(chance.randrange(40))) * (size // 20),
        ])() + b"\n"
    (tmp_path / "any.log").write_bytes(text)
    daybook.run("config", "app.format", "tsv")  # whose long lines are stored as they are
    stored_size(daybook, tmp_path / "any.log")
