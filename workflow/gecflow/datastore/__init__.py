"""Keys, shards, indexes, and the way from an entry back to its sentence pair."""

# Here, so that planning a study needs no torch.
KEYS_FILE = "keys.f16"
