# SPDX-License-Identifier: GPL-2.0-only
"""The shipped manifest, and what it is checked against."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Debian's python3-yaml serves only Debian's Python, which need not be the one that runs the tests.
YAML_TO_JSON = ["/usr/bin/python3", "-c",
                "import json, sys, yaml; print(json.dumps(list(yaml.safe_load_all(sys.stdin))))"]


def manifest():
    """Its objects by their kind."""
    text = (ROOT / "dist" / "kubernetes" / "memwatch.yaml").read_text()
    return {item["kind"]: item for item in json.loads(subprocess.check_output(YAML_TO_JSON, input=text, text=True))}


def fetch(name):
    return Path(subprocess.check_output([ROOT / "tests" / "kubernetes" / "fetch", name], text=True).strip())
