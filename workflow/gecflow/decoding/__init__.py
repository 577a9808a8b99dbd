"""One beam search over a list of settings, and in `methods` one file for each method that changes it."""
