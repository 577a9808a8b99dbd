"""The jobs that a study implies, and the stamp that says whether each is current."""
