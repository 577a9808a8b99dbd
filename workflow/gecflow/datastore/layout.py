"""What a datastore and a shard hold on disk. Free of torch and FAISS, so that planning a study can read them."""

import hashlib
import json
from pathlib import Path

from gecflow.manifest import MANIFEST

STORE_KIND, STORE_FORMAT = "datastore", 1
INDEX_FILE = "index.faiss"
LISTS_FILE = "index.ivfdata"

# When, where and under which name an artifact was made.
_CIRCUMSTANCES = ("seconds", "versions", "model")


def content_digest(folder: Path) -> str:
    """Identifies what a store or a shard holds, from its manifest alone. An equal rebuild has the same digest."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    content = {key: value for key, value in manifest.items() if key not in _CIRCUMSTANCES}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
