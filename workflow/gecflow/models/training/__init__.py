"""Training a model or an adapter."""
