"""Per-sentence statistics, the scores that they add up to, and significance tests."""
