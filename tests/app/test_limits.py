"""Input far past the limits is rejected line by line, in bounded memory and processor time."""

import gzip
import resource
import shutil

import pytest
from reference_check import DAY, DETAIL, LENIENT, column, event

pytestmark = pytest.mark.unsanitized

BEFORE = (event(deviceid="before") + "\n").encode()
AFTER = ("\n" + event(deviceid="after") + "\n").encode()


def line_of_1_gb(path):
    with path.open("wb") as file:
        file.write(BEFORE)
        file.writelines([b"x" * (1 << 24)] * 64)  # A hole would read as padding, and end the line.
        file.write(AFTER)
    return "too_long", "x" * 4096


def nesting_100000_deep(path):
    line = event(raw='"deep":' + '[{"a":' * 50_000 + "1" + "}]" * 50_000)
    path.write_bytes(BEFORE + line.encode() + AFTER)
    return "bad_json", line


def gzip_of_10_gb(path):
    member = gzip.compress(b"x" * (1 << 24))
    path.write_bytes(gzip.compress(BEFORE) + member * 640 + gzip.compress(AFTER))
    return "too_long", "x" * 4096


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    # Processor time, which a busy host does not stretch.
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize("write", [line_of_1_gb, nesting_100000_deep, gzip_of_10_gb])
@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.slow
def test_only_the_outsized_line_is_rejected(daybook, tmp_path, write, loaded):
    log = tmp_path / "app.log"
    reason, kept_text = write(log)
    if loaded:
        [load] = daybook.json("load", "app", log, preexec_fn=cap)
        assert (load["dt"], load["lines"]) == (DAY, 3)
    source = [] if loaded else [f"--input=app={log}"]
    [result] = daybook.json("run", "--dt", DAY, *source, settings=LENIENT, preexec_fn=cap)

    assert (result["app"]["lines"], result["app"]["rejected"]) == (3, {reason: 1})
    assert sorted(column(daybook.rows(DETAIL, DAY), "deviceid")) == ["after", "before"]
    [reject] = daybook.rows("ods.rejected", DAY)
    assert (reject["line_number"], reject["reason"], reject["line"]) == (2, reason, kept_text)
    log.unlink()
    shutil.rmtree(daybook.warehouse)
