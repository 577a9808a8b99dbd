"""Reading a study's YAML file, and checking it before any job starts."""
