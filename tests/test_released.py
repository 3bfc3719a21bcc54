"""What a release stored must open, whole, in every later one. released/make.sh made each sample."""

import tarfile

import pytest
from harness import ROOT, Daybook, json_lines

DAYS = "2022-11-08", "2022-11-09"
SAMPLES = sorted((ROOT / "tests/released").glob("*.tar.xz"))


def test_the_first_release_has_a_sample():
    assert "0.1.0.tar.xz" in [sample.name for sample in SAMPLES]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_released_warehouse_gives_its_rows_and_goes_on(tmp_path, sample):
    with tarfile.open(sample) as archive:
        archive.extractall(tmp_path)
    daybook = Daybook(tmp_path / "warehouse")
    daybook.run("verify")
    tables = sorted((tmp_path / "rows").iterdir())
    assert len(tables) > 100
    for table in tables:
        rows, stored = daybook.rows(table.name, *DAYS), json_lines(table.read_text())
        assert len(rows) == len(stored), table.name
        assert all(old.items() <= row.items() for old, row in zip(stored, rows)), table.name

    def events(day):
        return daybook.rows("dwd.event_log_detail", day)

    before = events(DAYS[1])
    daybook.run("generate", "app", "--dt", "2022-11-10", "--events", 50, "--out", tmp_path)
    daybook.run("load", "app", tmp_path / "app")
    daybook.run("run", "--force", "--dt", DAYS[1], "--to", "2022-11-10")
    assert events(DAYS[1]) == before and events("2022-11-10")
    assert all(row["user_id"] != "3" for row in daybook.rows("dwd.start_log", DAYS[1]))
    daybook.run("verify")
