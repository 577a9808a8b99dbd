"""One beam search over a grid of settings."""
