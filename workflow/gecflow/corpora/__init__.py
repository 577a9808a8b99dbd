"""The corpus catalogue, downloads, and a reader for each format."""
