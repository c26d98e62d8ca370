"""What a container registry serves for one image: busybox, in a single layer."""

import hashlib
import io
import json
import tarfile

REPOSITORY = "busybox"
_OCI = "application/vnd.oci.image"


def registry_documents(busybox):
    """From each path of the registry's API to its media type and content."""
    documents = {"/v2/": ("application/json", b"{}")}

    def store(kind, media_type, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        documents[f"/v2/{REPOSITORY}/{kind}/{digest}"] = media_type, content
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    layer = store("blobs", f"{_OCI}.layer.v1.tar", _layer(busybox))
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_OCI}.manifest.v1+json",
        "config": store("blobs", f"{_OCI}.config.v1+json", json.dumps(config).encode()),
        "layers": [layer],
    }
    tagged = manifest["mediaType"], json.dumps(manifest).encode()
    store("manifests", *tagged)
    return documents | {f"/v2/{REPOSITORY}/manifests/latest": tagged}


def _layer(busybox):
    """Debian's static busybox needs no links for its other programs: its shell finds them."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(busybox, "bin/sh")
    return buffer.getvalue()
