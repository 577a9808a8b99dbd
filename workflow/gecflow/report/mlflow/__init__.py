"""Logging a finished study to MLflow, and serving its dashboard."""
