"""Letting later runs reuse compiled networks."""

import glob
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_VARIABLE = "JAX_COMPILATION_CACHE_DIR"
_FAILURE = r"Error (reading|writing) persistent compilation cache entry for '([^']+)'"


def cache_compilations() -> None:
    """Call it before JAX is imported, which is when that reads the variable."""
    if _VARIABLE not in os.environ:
        with suppress(OSError):
            folder = user_cache_path("casecast") / "jax"
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                os.environ[_VARIABLE] = str(folder)
    show = warnings.showwarning

    def repair(message: Warning | str, *details: Any, **more: Any) -> None:
        """JAX only warns of a damaged entry and compiles again; it never replaces the entry."""
        if not (failure := re.match(_FAILURE, str(message))):
            return show(message, *details, **more)
        for entry in Path(os.environ[_VARIABLE]).glob(f"{glob.escape(failure[2])}-*-cache"):
            with suppress(OSError):
                entry.unlink()
        return None

    warnings.filterwarnings("always", _FAILURE)
    warnings.showwarning = repair
