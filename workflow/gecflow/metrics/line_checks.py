"""Noticing the mistakes in an output or a reference file that would make a score meaningless."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.metrics.line_form import describe_markup, describe_tokenisation, describe_unicode_forms
from gecflow.metrics.line_order import describe_disorder, describe_shift

log = logging.getLogger(__name__)

# What a message calls the lines: their file, or a system's name.
Name = Path | str

# Annotators do delete a sentence now and then: up to one in CoNLL's files. So one is let pass, or this share.
_DELETED_SHARE = 0.001
# In a sentence that is aligned with another.
MAX_TOKENS = 10_000


def check_lines(
    path: Name,
    lines: Sequence[str],
    sources: Sequence[str],
    source_path: Name,
    any_tokenisation: bool = False,
    is_in_order: bool = False,
) -> None:
    """Refuse a wrong number of lines. Warn of lines that are not plain corrections of their sources, in their form.

    `is_in_order` is for lines that gecflow decoded itself. If those stray from their sources, they are merely bad.
    """
    markup = describe_markup(lines, sources)
    if len(lines) != len(sources):
        longer, extra = (
            (path, lines[len(sources) :]) if len(lines) > len(sources) else (source_path, sources[len(lines) :])
        )
        padding = "" if "".join(extra).strip() else f"remove the empty lines at the end of {longer}"
        hint = describe_shift(lines, sources) or padding or (markup.message if markup else "")
        raise line_count_error(path, len(lines), source_path, len(sources), hint)
    findings = [markup]
    if not markup:  # which would set off the other checks, under wrong names
        if shift := "" if is_in_order else describe_shift(lines, sources):
            log.warning("%s: %s", path, shift)
        findings = [
            None if shift or is_in_order else describe_disorder(lines, sources),
            None if any_tokenisation else describe_tokenisation(lines, sources),
            describe_unicode_forms(lines, sources),
        ]
    for finding in filter(None, findings):
        log.warning("%s:%d: %s", path, finding.line, finding.message)
    _warn_of_blanks(path, lines, sources)


def check_lengths(name: Name, lines: Iterable[str], sources: Iterable[str], max_token_pairs: int) -> None:
    """Refuse a line that would take too long to align with its source."""
    for number, (line, source) in enumerate(zip(lines, sources, strict=True), 1):
        before, after = source.split(), line.split()
        is_too_long = len(before) * len(after) > max_token_pairs or max(len(before), len(after)) > MAX_TOKENS
        if is_too_long and before != after:
            raise GecflowError(
                f"{name}:{number}: {len(after):,} tokens for a source of {len(before):,} are too long to align; the "
                f"limit is {MAX_TOKENS:,} for each and {max_token_pairs:,} for their product, so give one sentence a "
                "line, and cut an output that loops"
            )


def line_count_error(path: Name, lines: int, source_path: Name, sentences: int, hint: str = "") -> GecflowError:
    return GecflowError(
        f"{path}:{min(lines, sentences) + 1}: {lines} lines, but {source_path} has {sentences} sentences; "
        f"{hint or 'each sentence needs exactly one line'}"
    )


def _warn_of_blanks(name: Name, lines: Sequence[str], sources: Sequence[str]) -> None:
    blanks = [index for index, line in enumerate(lines) if not line.strip() and sources[index].strip()]
    if len(blanks) > max(1, _DELETED_SHARE * len(lines)):
        log.warning(
            "%s:%d: %d of %d lines are blank, this one first, and each counts as its sentence deleted; "
            "where there is no correction, repeat the source",
            name,
            blanks[0] + 1,
            len(blanks),
            len(lines),
        )
