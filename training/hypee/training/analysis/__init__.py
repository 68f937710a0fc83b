"""What a model's embeddings look like on labelled audio: the page of hypee-inspect."""
