"""What every other folder needs: limits, files, workers, compilation, arrays and wording."""
