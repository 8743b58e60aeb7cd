"""A bucket, or a folder in one, at Amazon S3 or any store that speaks its protocol."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from msgspec import Meta

from findry.errors import Cause, Problem, UsageError
from findry.sources.content import LocalFile, spool
from findry.sources.protocol import Container, Guide, SourceSettings
from findry.sources.secrets import Secret, refuse_password, reveal
from findry.sources.stores.store import File, Store

PAGE_KEYS = 1000

_CHUNK_BYTES = 1 << 20
_STATUSES = {"NoSuchKey": 404, "AccessDenied": 403, "InvalidObjectState": 403}
_TARGET = re.compile(r"s3://([\w.-]+)(?:/(.*))?")


class BucketSettings(SourceSettings, kw_only=True):
    endpoint: Annotated[str, Meta(pattern=r"^(https?://.+)?$", description="The store's URL, unless it is AWS.")] = ""
    region: Annotated[str, Meta(description="The bucket's region.")] = ""
    access_key: Annotated[str, Meta(description="The key's id. By default, AWS's usual credentials.")] = ""
    secret_key: Annotated[Secret, Meta(description="Its secret, as env:NAME or file:PATH.")] = ""
    anonymous: Annotated[bool, Meta(description="Whether a public bucket is read without credentials.")] = False
    ca_file: Annotated[str, Meta(description="A PEM file of the authorities to trust.")] = ""
    url: Annotated[str, Meta(description="Where results open: the URL that stands for the target.")] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        for url in (self.target, self.endpoint, self.url):
            refuse_password(url)
        if not _TARGET.fullmatch(self.target):
            raise UsageError("An S3 target is written s3://BUCKET or s3://BUCKET/FOLDER.")
        if bool(self.access_key) != bool(self.secret_key):
            raise UsageError("Set both access_key and secret_key, or neither.")


class Bucket(Store[BucketSettings]):
    settings_type = BucketSettings
    guide = Guide(
        "S3 bucket",
        "Files in AWS or a compatible store",
        "Bucket",
        "s3://acme-documents",
        prefix="s3://",
        asks=("access_key", "secret_key", "region", "endpoint"),
    )
    extra = "s3"

    def __init__(self, settings: BucketSettings) -> None:
        super().__init__(settings)
        self._bucket, _, folder = settings.target.removeprefix("s3://").partition("/")
        self._prefix = folder.rstrip("/") + "/" if folder else ""

    @classmethod
    def settings_for(cls, target: str) -> BucketSettings:
        return BucketSettings(target=target.rstrip("/"))

    def connect(self) -> Any:
        from s3fs import S3FileSystem

        settings = self.settings
        file_system = S3FileSystem(
            anon=settings.anonymous,
            key=settings.access_key or None,
            secret=reveal(settings.secret_key) if settings.secret_key else None,
            endpoint_url=settings.endpoint or None,
            client_kwargs={"region_name": settings.region or None, "verify": settings.ca_file or None},
            config_kwargs={"retries": {"mode": "standard", "total_max_attempts": 2}},
            skip_instance_cache=True,
        )
        file_system.retries = 2
        return file_system

    def entries(self, container: Container) -> Iterator[File]:
        """List the bucket page by page, since fsspec's own `find` holds all of it in memory."""
        home = self.settings.url.rstrip("/") or f"s3://{self._bucket}/{quote(self._prefix)}".rstrip("/")
        request = {"Bucket": self._bucket, "Prefix": self._prefix, "MaxKeys": PAGE_KEYS}
        while True:
            page = self.file_system.call_s3("list_objects_v2", **request)
            for each in page.get("Contents", ()):
                if not each["Key"].endswith("/"):
                    key = each["Key"].removeprefix(self._prefix)
                    yield File(key, f"{home}/{quote(key)}", each.get("ETag"), each["Size"], each.get("LastModified"))
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def download(self, key: str) -> tuple[bytes | LocalFile, str]:
        """Download a file in one request, where fsspec's `open` makes at least two."""
        from fsspec.asyn import sync

        reply = self.file_system.call_s3("get_object", Bucket=self._bucket, Key=self._prefix + key)
        loop, body = self.file_system.loop, reply["Body"]
        try:
            return spool(iter(partial(sync, loop, body.read, _CHUNK_BYTES), b"")), reply.get("ContentType", "")
        finally:
            loop.call_soon_threadsafe(body.close)

    def status_of(self, error: Exception) -> int | None:
        # The status alone would not tell a closed object from credentials that have run out.
        reply = getattr(error.__cause__ or error, "response", None) or {}
        return _STATUSES.get(reply.get("Error", {}).get("Code"))

    def cause(self, error: Exception) -> str | None:
        from aiohttp import ClientError as TransferError
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        if isinstance(error, NoCredentialsError):
            message = "there are no credentials. Set access_key and secret_key, or anonymous=true."
            return Problem(Cause.NO_SECRET, message)
        if isinstance(error, PermissionError):
            message = f"the credentials were refused ({str(error).rstrip('.')}). Check access_key and secret_key."
            return Problem(Cause.CREDENTIALS, message)
        if isinstance(error, OSError | BotoCoreError | ClientError | TransferError):
            return str(error) or "the store did not answer in time"
        return None
