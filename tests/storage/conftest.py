import uuid

import pytest


@pytest.fixture
def bucket(spark, tmp_path):
    """Name a bucket of the scheme mock:, which has no AbstractFileSystem. Its folder /data is tmp_path."""
    name = f"b{uuid.uuid4().hex}"
    settings = {
        "fs.mock.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        f"fs.viewfs.mounttable.{name}.link./data": tmp_path.as_uri(),
        f"fs.viewfs.mounttable.me:s3cr3t@{name}.link./data": tmp_path.as_uri(),
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield name
    for key in settings:
        spark.conf.unset(key)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="sales.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
