"""Connecting to an S3 bucket with the usual AWS settings."""

import os
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import msgspec

from jcr_ledger.remote.errors import UnreachableError

if TYPE_CHECKING:
    from obstore.store import S3Credential, S3Store

CONNECT_SECONDS = 5
RETRY_SECONDS = 15


class Connection(msgspec.Struct, omit_defaults=True):
    """The settings, none of them secret, that say which bucket a name means.

    They are remembered, since `watch` may run without the user's environment, and would then reach another service.
    """

    endpoint: str | None = None
    region: str | None = None
    profile: str | None = None


class Bucket:
    def __init__(self, address: str, remembered: Connection) -> None:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session

        self._address, given = address, os.environ.get
        # botocore would let a named profile win over keys in the environment.
        profile = given("AWS_PROFILE") or (None if given("AWS_ACCESS_KEY_ID") else remembered.profile)
        try:
            session = Session(profile=None if given("AWS_PROFILE") else profile)
            configured, credentials = session.get_scoped_config(), session.get_credentials()
            endpoint = given("AWS_ENDPOINT_URL_S3") or given("AWS_ENDPOINT_URL") or given("AWS_ENDPOINT")
            self.connection = Connection(
                endpoint or remembered.endpoint or configured.get("endpoint_url"),
                given("AWS_REGION") or given("AWS_DEFAULT_REGION") or remembered.region or configured.get("region"),
                profile,
            )
        except BotoCoreError as error:
            raise UnreachableError(f"{address}: {error}") from None
        if credentials is None:
            raise UnreachableError(
                f"{address}: there are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "or run `aws configure`."
            )
        self._credentials = credentials

    def _current_credentials(self) -> "S3Credential":
        now = self._credentials.get_frozen_credentials()
        expiry = datetime.now(UTC) + timedelta(minutes=10)
        return {
            "access_key_id": now.access_key,
            "secret_access_key": now.secret_key,
            "token": now.token,
            "expires_at": expiry,
        }

    def store(self, seconds: float) -> "S3Store":
        """One whose requests may each take that long."""
        from obstore.store import S3Store

        bucket, _, prefix = self._address.removeprefix("s3://").partition("/")
        endpoint = self.connection.endpoint
        config = {"region": self.connection.region or "us-east-1", **({"endpoint": endpoint} if endpoint else {})}
        return S3Store(
            bucket,
            prefix=prefix or None,
            config=config,  # type: ignore[arg-type]
            # Some stores lack the request that deletes many objects, or refuse it to one who may delete only text.
            disable_bulk_delete=True,
            credential_provider=self._current_credentials,
            client_options={
                "allow_http": (endpoint or "").startswith("http://"),
                "connect_timeout": timedelta(seconds=CONNECT_SECONDS),
                "timeout": timedelta(seconds=seconds),
            },
            retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=RETRY_SECONDS)},
        )
