"""The experiment: fit methods on the same splits, and rank them on the unseen cases."""
