"""The trained model: train, save, load and predict."""
