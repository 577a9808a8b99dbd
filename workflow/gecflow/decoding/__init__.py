"""One beam search over a list of settings: plain, global and local, each with or without the kNN mixture."""
