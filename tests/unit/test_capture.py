"""Output that passes its limit."""

import re

import pytest

from executioner.data.capture import Capture


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_output_is_cut_at_whole_characters_and_the_note_counts_every_byte(piece):
    text = "aé€😀" * 5
    data = text.encode()
    for limit in range(len(data) + 1):
        capture = Capture(limit)
        for start in range(0, len(data), piece):
            capture.add(data[start : start + piece])
        if limit == len(data):
            assert capture.text() == text
            continue
        head, cut, tail = re.split(r"\n\[\.\.\. (\d+) bytes cut.*\n", capture.text())
        assert (text.startswith(head), text.endswith(tail)) == (True, True)
        assert limit - 6 <= len((head + tail).encode()) == len(data) - int(cut) <= limit
