"""The corpus catalogue, downloads, file formats, tokenising and edits."""
