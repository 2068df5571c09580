"""Make teacher_labelled.txt.gz: `python tools/teacher.py CORPUS`, with torch and transformers.

A small encoder is fine-tuned on model_labelled.txt and tags new pairings of its words. The default
tagger learns from these what it cannot see by itself: which words are alike. The teacher never sees
the corpus, and no label of the corpus or of a benchmark is written, so they stay fair tests.
"""

import argparse
import csv
import gzip
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from casecast.labels.tagging.storage import DATA, english_lexicon
from casecast.labels.tagging.tagger import Sentence
from casecast.labels.tags import ACTION, EXISTS, NA, SHAPE, TAGS
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.examples import Example
from casecast.labels.words import split_words

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS, BATCH_SIZE, WARM_UP = 4, 48, 60
PAIRINGS, MIN_PROBABILITY = 30_000, 0.8


class Teacher(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self.encoder = AutoModel.from_pretrained(
            ENCODER, hidden_dropout_prob=0.05, attention_probs_dropout_prob=0
        )
        self.encoder.embeddings.word_embeddings.weight.requires_grad = False
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, SHAPE[0] + EXISTS.size)

    def forward(self, sentences: list[list[str]]) -> tuple[torch.Tensor, ...]:
        """Scores as sentence × style and as word × style × item, and each word's sentence."""
        batch = self.tokenizer(sentences, is_split_into_words=True, padding=True)
        inputs = {name: torch.tensor(values) for name, values in batch.items()}
        scores = self.head(self.encoder(**inputs).last_hidden_state)
        mask = inputs["attention_mask"][..., None]
        rows, pieces = torch.tensor(
            [
                (row, batch.word_to_tokens(row, position).start)
                for row, words in enumerate(sentences)
                for position in range(len(words))
            ]
        ).T
        styles = (scores[..., : SHAPE[0]] * mask).sum(1) / mask.sum(1)
        return styles, scores[rows, pieces, SHAPE[0] :].view(-1, *SHAPE), rows

    def batches(self, sentences: Sequence[Sequence[str]], size: int) -> list[list[int]]:
        """Indices of equally long sentences, which need no padding."""
        lengths = list(map(len, self.tokenizer(list(map(" ".join, sentences)))["input_ids"]))
        order = sorted(range(len(sentences)), key=lambda at: (lengths[at], random.random()))
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        return random.sample(batches, len(batches))

    def fit(self, examples: Sequence[Example]) -> None:
        groups = [{"params": self.encoder.parameters()}, {"params": self.head.parameters()}]
        optimizer = torch.optim.AdamW([groups[0], groups[1] | {"lr": 2e-3}], lr=2e-4, fused=True)
        sentences = [list(example.words) for example in examples]
        batches = [own for _ in range(EPOCHS) for own in self.batches(sentences, BATCH_SIZE)]
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / WARM_UP, 1 - step / len(batches))
        )
        loss = torch.nn.CrossEntropyLoss()
        self.train()
        for batch in batches:
            styles = torch.tensor([examples[at].styles.bit_length() - 1 for at in batch])
            items = [item.bit_length() - 1 for at in batch for item in examples[at].items]
            by_style, by_item, rows = self([sentences[at] for at in batch])
            by_item = by_item[torch.arange(len(rows)), styles[rows]]
            optimizer.zero_grad()
            (loss(by_style, styles) + loss(by_item, torch.tensor(items))).backward()
            torch.nn.utils.clip_grad_norm_(self.parameters(), 1)
            optimizer.step()
            schedule.step()

    def tagged(self, sentences: Sequence[Sentence]) -> Iterator[str]:
        """A line of tagged text for each sentence whose style is clear."""
        self.eval().requires_grad_(False)
        for batch in self.batches(sentences, 256):
            by_style, by_item, rows = self([list(sentences[at]) for at in batch])
            probabilities, styles = by_style.softmax(1).max(1)
            best = by_item[torch.arange(len(rows)), styles[rows]].argmax(1)
            for row, (at, style) in enumerate(zip(batch, styles.tolist(), strict=True)):
                items = best[rows == row].tolist()
                is_valid = EXISTS[style, items].all() and (style == NA or ACTION in items)
                if is_valid and probabilities[row] > MIN_PROBABILITY:
                    pairs = zip(sentences[at], items, strict=True)
                    yield " ".join(f"{word}/{TAGS[style][item]}" for word, item in pairs)


def pairings(examples: Sequence[Example]) -> set[Sentence]:
    """The start of one short label with the end of another."""
    short = [example.words for example in examples if 2 <= len(example.words) <= 4]
    found = set[Sentence]()
    while len(found) < PAIRINGS:
        one, other = random.sample(short, 2)
        found.add(random.choice([one[:1] + other[1:], one[:-1] + other[-1:], (one[-1], other[-1])]))
    return found


def test_labels(corpus: Path) -> Iterator[str]:
    """Those of the tagger's and the fixes' benchmarks, and of the real logs beside the corpus."""
    folder = Path(__file__).parents[1] / "benchmarks" / "data"
    for path in folder.glob("english_*.csv"):
        yield from (row[1] for row in list(csv.reader(path.read_text("utf-8").splitlines()))[2:])
    yield from re.split(r"[:;\n]", (folder / "modern_labels.txt").read_text("utf-8"))
    for path in corpus.with_name("rebmann").glob("*.csv"):
        yield from re.split(r"[;\n]", re.sub(r"<>\w+,", "", path.read_text("utf-8")))


def main(corpus: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    lexicon = english_lexicon()
    examples = read_corpus(DATA / "model_labelled.txt", lexicon)
    known = {example.words for example in (*examples, *read_corpus(corpus, lexicon))}
    tests = (split_words(label, lexicon) for label in test_labels(corpus))
    sentences = sorted(pairings(examples) - known - {keys[codes:] for _, keys, codes in tests})
    teacher = Teacher()
    teacher.fit(examples)
    lines = [
        "# Made-up labels, tagged by tools/teacher.py.",
        *sorted(teacher.tagged(sentences)),
        "",
    ]
    (DATA / "teacher_labelled.txt.gz").write_bytes(
        gzip.compress("\n".join(lines).encode(), mtime=0)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    main(parser.parse_args().corpus)
