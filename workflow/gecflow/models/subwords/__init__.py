"""Between text and the subword numbers that a model reads and writes."""
