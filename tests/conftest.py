"""Fixtures of the end-to-end tests. $DAYBOOK_BUILD names the build folder under test."""

import pytest
from harness import Daybook


@pytest.fixture
def daybook(tmp_path):
    """The program, with a warehouse of its own that does not exist yet."""
    return Daybook(tmp_path / "warehouse")
