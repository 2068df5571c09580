"""The labels in models, logs, lists and folders."""

from casecast.labels.sources.collection import Collection, Problem, read_collection
from casecast.labels.sources.nodes import Document, Kind, Node

__all__ = ["Collection", "Document", "Kind", "Node", "Problem", "read_collection"]
