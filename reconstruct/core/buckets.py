"""Reading public buckets, for which a user needs no account."""

from functools import cache


def storage_options(url: str) -> dict[str, bool]:
    """Give fsspec's options for reading a path or URL. A user without credentials reads S3 anonymously.

    >>> storage_options("https://example.org/flow.csv")
    {}
    """
    return {"anon": True} if url.rpartition("::")[2].startswith("s3://") and not _has_credentials() else {}


@cache
def _has_credentials() -> bool:
    import botocore.session
    import fsspec

    settings = fsspec.config.conf.get("s3", {})
    configured = {*settings, *settings.get("client_kwargs", ())} & {"key", "profile", "aws_access_key_id"}
    return bool(configured or botocore.session.get_session().get_credentials())
