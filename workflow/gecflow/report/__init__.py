"""Tables, figures, verdicts, the HTML page and MLflow, all made from a study's committed statistics."""
