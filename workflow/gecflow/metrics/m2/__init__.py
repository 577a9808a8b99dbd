"""The M2 score, and its search for the edits that agree most with an annotator."""
