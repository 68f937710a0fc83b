"""From audio files to training batches and held-out recordings."""
