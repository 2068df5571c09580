"""What a fitted object saves of itself."""

from typing import Any

State = dict[str, Any]  # JSON values and NumPy arrays, nested in dicts and lists
