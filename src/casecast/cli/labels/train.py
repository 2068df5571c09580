"""`casecast labels train`."""

from pathlib import Path
from typing import Annotated, Literal

from casecast.cli.output import note
from casecast.cli.parameters import SHORT_O, Seed
from casecast.errors import UsageError
from casecast.labels.tagging.storage import save_tagger
from casecast.labels.training.fitting import train_tagger
from casecast.support.files import check_output


def train(
    *corpus: Path,
    output: Annotated[Path, SHORT_O],
    tagger: Literal["default", "hmm"] | None = None,
    base: str | None = None,
    no_lexicon: bool = False,
    no_augment: bool = False,
    seed: Seed = 0,
) -> None:
    """Fit a tagger to annotated labels and save it.

    Args:
        corpus: Tagged .txt files, .csv tables of styles and components, or the published corpus's
            folder.
        output: The file to write. Pass it to other commands as `--tagger FILE`.
        tagger: The kind of tagger. Without this, that of the base, or else default.
        base: Go on from the shipped default or hmm tagger, or from a saved one.
        no_lexicon: Leave out the English lexicon, to train for another language.
        no_augment: Add neither the dictionary (hmm) nor reworded and bundled labels (default) to
            the corpus.
    """
    if not corpus:
        raise UsageError("Name a corpus file with annotated labels.")
    check_output(output, *corpus, *([base] if base else []))
    trained = train_tagger(
        corpus, tagger=tagger, base=base, english=not no_lexicon, augment=not no_augment, seed=seed
    )
    save_tagger(trained, output)
    note(f"Saved the tagger; use it with --tagger {output}")
