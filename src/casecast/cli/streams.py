"""Standard output and error that take any character, and outlast their reader."""

import errno
import io
import os
import sys
from typing import Any


class _Redirected(io.FileIO):
    """A reader that leaves, as `head` does, must not cost the files yet to be written."""

    reader_left = False

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if not isinstance(error, BrokenPipeError) and error.errno != errno.EINVAL:
                raise
            _Redirected.reader_left = True
            return len(data)


def reader_left() -> bool:
    return _Redirected.reader_left


def open_streams() -> None:
    """Files and pipes get UTF-8, where Windows would use a code page that lacks most letters."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            raw = _Redirected(os.devnull, "w")
        elif stream is not getattr(sys, f"__{name}__"):  # the caller's own
            continue
        elif stream.isatty():
            stream.reconfigure(errors="backslashreplace")
            continue
        else:
            stream.flush()
            raw = _Redirected(stream.fileno(), "w", closefd=False)
        by_line = stream is not None and (stream.line_buffering or stream.write_through)
        text = io.TextIOWrapper(
            io.BufferedWriter(raw), "utf-8", "backslashreplace", line_buffering=by_line
        )
        setattr(sys, name, text)
