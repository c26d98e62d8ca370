"""botocore's models of the services, without the documentation that is half of their memory."""

import gzip
import json
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from botocore.loaders import JSONFileLoader


class _Loader(JSONFileLoader):
    def load_file(self, file_path: str) -> Any:
        if not (packed := Path(f"{file_path}.json.gz")).is_file():
            return super().load_file(file_path)
        with gzip.open(packed) as file:
            return json.load(file, object_hook=_undocumented)


def _undocumented(entry: dict[str, Any]) -> dict[str, Any]:
    if "documentation" in entry:
        entry["documentation"] = ""
    return entry


def lean_session(region: str) -> boto3.Session:
    core = botocore.session.get_session()
    core.get_component("data_loader").file_loader = _Loader()
    return boto3.Session(botocore_session=core, region_name=region)
