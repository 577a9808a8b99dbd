"""Kept for programs of the first release. Its work is now in `gecflow.study.explaining`."""

from gecflow.former_names import keep_former_names

keep_former_names(__name__)
