"""Error generation and targeted extraction."""
