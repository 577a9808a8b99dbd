"""Where programs find the spell-checker of `methods.spelling`."""

from gecflow.decoding.methods.spelling import respell as respell
