"""Tables, figures and MLflow records, built from per-sentence statistics."""
