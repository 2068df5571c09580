"""Alignments, fitness, precision and soundness."""
