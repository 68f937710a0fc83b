"""What a model costs on some audio, and what its gate and its exits save."""
