"""Writes a document with some copies of every other path, and the same components."""

import json
import sys
from pathlib import Path

source, copies, target = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
document = json.loads(source.read_bytes())
paths = {
    f"/copy{copy}{path}": {
        method: {**operation, "operationId": f"copy{copy}/{operation['operationId']}"}
        for method, operation in item.items()
        if "operationId" in operation
    }
    for copy in range(copies)
    for path, item in list(document["paths"].items())[::2]
}
target.write_text(json.dumps({**document, "paths": paths}), encoding="utf-8")
