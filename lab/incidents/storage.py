"""Volumes, claims and attachments, as a CSI driver leaves them."""

from lab import manifests
from lab.api import Api, Json, object_path

DRIVER = "disk.example.com"
ATTACHER_FINALIZER = "external-attacher/disk-example-com"
_SIZE = {"storage": "1Gi"}


def claim(name: str, namespace: str) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": _SIZE}, "volumeName": name}
    return manifests.manifest("v1", "PersistentVolumeClaim", name, namespace) | {"spec": spec}


def create_volume(api: Api, name: str, *finalizers: str, bound_to: Json | None = None) -> Json:
    """The API server adds its own protection to `finalizers`."""
    spec: Json = {"accessModes": ["ReadWriteOnce"], "capacity": _SIZE, "csi": {"driver": DRIVER, "volumeHandle": name}}
    if bound_to:
        spec["claimRef"] = {key: bound_to["metadata"][key] for key in ("namespace", "name", "uid")}
    volume = api.create(manifests.manifest("v1", "PersistentVolume", name, finalizers=finalizers) | {"spec": spec})
    api.request(f"{object_path(volume)}/status", "PATCH", {"status": {"phase": "Bound" if bound_to else "Released"}})
    return volume


def attach(api: Api, volume: str, detach_error: str = "") -> Json:
    spec = {"attacher": DRIVER, "nodeName": "node-a", "source": {"persistentVolumeName": volume}}
    manifest = manifests.manifest(
        "storage.k8s.io/v1", "VolumeAttachment", f"csi-{volume}", finalizers=[ATTACHER_FINALIZER]
    )
    attachment = api.create(manifest | {"spec": spec})
    status = {"attached": True, "detachError": {"message": detach_error} if detach_error else None}
    api.request(f"{object_path(attachment)}/status", "PATCH", {"status": status})
    return attachment
