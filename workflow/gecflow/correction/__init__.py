"""Prose in, corrected prose out, with explained edits."""

# An exported system's manifest, and the folder in which its plug-ins run and find their files.
SYSTEM_KIND, SYSTEM_FORMAT, SYSTEM_PLUGINS = "system", 1, "files"
# Its folder with a file for each fitted method, named after the method.
SYSTEM_WEIGHTS = "fitted"
