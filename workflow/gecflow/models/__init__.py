"""One encoder-decoder for inference, its checkpoint loaders, and training."""
