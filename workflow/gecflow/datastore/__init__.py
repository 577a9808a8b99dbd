"""Keys, shards, indexes, and the way from an entry back to its sentence pair."""
