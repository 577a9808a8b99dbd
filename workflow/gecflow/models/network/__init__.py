"""The one inference network that every model family is loaded into."""
