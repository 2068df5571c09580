"""Notes on names that keep a model and a log apart."""

from collections.abc import Sequence


def misspelt_labels(model: str, labels: Sequence[str], activities: Sequence[str]) -> list[str]:
    """A note, if any labels of the so named model miss an activity only by their spelling."""
    unmodelled = {_plain(name): name for name in sorted({*activities} - {*labels})}
    missed = [label for label in sorted(labels) if _plain(label) in unmodelled]
    if not missed:
        return []
    more = f" (and {len(missed) - 1:,} more like it)" * (len(missed) > 1)
    return [
        f"{model} has {missed[0]!r} where the log has {unmodelled[_plain(missed[0])]!r}{more}."
        " Names must match exactly; change the model, or rename the log's with `map`."
    ]


def name_notes(labels: Sequence[str], activities: Sequence[str]) -> list[str]:
    """The likeliest reason, if the names alone cause deviations."""
    if (notes := misspelt_labels("The model", labels, activities)) or not activities:
        return notes
    if not labels:
        return ["The model has no named activity, so every event is extra; name its steps."]
    return [
        f"The model ({labels[0]!r}, ...) and the log ({activities[0]!r}, ...) have no"
        " activity in common; check `activity` and `lifecycle`."
    ] * set(labels).isdisjoint(activities)


def _plain(name: str) -> str:
    """ProM names a transition after the activity and its lifecycle value."""
    return " ".join(name.casefold().removesuffix("+complete").split())
