"""An S3 service, from SeaweedFS."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow.fs import S3FileSystem

from testbed.installing import S3A, conda_program, jars
from testbed.processes import HOST, free_ports, is_listening, serving

BUCKET, _KEY, _SECRET, _REGION = "warehouse", "dummy-key", "dummy-secret", "us-east-1"


@dataclass(frozen=True)
class Store:
    endpoint: str

    @property
    def spark_settings(self) -> dict[str, str]:
        """Name the endpoint and the keys, so that the connector looks for neither anywhere else."""
        own = {
            "endpoint": self.endpoint,
            "endpoint.region": _REGION,
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": _KEY,
            "secret.key": _SECRET,
        }
        classpath = {"spark.driver.extraClassPath": os.pathsep.join(jars(S3A))}
        return classpath | {f"spark.hadoop.fs.s3a.{name}": value for name, value in own.items()}

    @property
    def files(self) -> S3FileSystem:
        keys = {"access_key": _KEY, "secret_key": _SECRET}
        return S3FileSystem(**keys, region=_REGION, endpoint_override=self.endpoint, allow_bucket_creation=True)


@contextmanager
def s3(folder: Path) -> Iterator[Store]:
    """Serve an empty BUCKET, to clients that have the keys."""
    if not (weed := conda_program("seaweedfs", "weed")):
        raise FileNotFoundError(0, "Install SeaweedFS, or micromamba", "weed")
    # The AWS libraries would otherwise ask a cloud machine's metadata service about their region.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    folder.mkdir(parents=True, exist_ok=True)
    user = {"name": "test", "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    command = [str(weed), "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}", "-s3", "-s3.config=users.json"]
    command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-volume.max=0", "-master.volumeSizeLimitMB=1024"]
    command += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    with serving(command, folder / "weed.log", lambda: is_listening(ports[0])):
        store = Store(f"http://{HOST}:{ports[0]}")
        store.files.create_dir(BUCKET)
        yield store
