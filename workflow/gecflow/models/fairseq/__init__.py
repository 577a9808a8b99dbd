"""fairseq's Transformers: loaded without fairseq, and trained by it in an environment of its own."""
