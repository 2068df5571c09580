"""Rebuild the shipped taggers: `python tools/rebuild_taggers.py CORPUS WORDNET`.

CORPUS is the folder with COMPLETE_V19.csv and the three collection files. WORDNET is the folder
with WordNet 3.0's database files, /usr/share/wordnet after `apt-get install wordnet-base`.
"""

import argparse
from pathlib import Path

from wordnet import build_lexicon

from casecast.errors import CasecastError
from casecast.labels.tagging.storage import DATA, save_tagger
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.fitting import TRAINABLE, fit


def rebuild(corpus: Path, wordnet: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    lexicon = build_lexicon(wordnet)
    examples = read_corpus(corpus, lexicon)
    for kind in TRAINABLE:
        save_tagger(fit(examples, lexicon, kind), output / f"{kind}.tagger")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("--output", type=Path, default=DATA, help="default: the package's data")
    try:
        rebuild(**vars(parser.parse_args()))
    except CasecastError as error:
        parser.exit(2, f"error: {error}\n")
