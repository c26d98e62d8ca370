"""GitHub's other addresses, which follow from that of its REST API."""

from urllib.parse import urlsplit


def web_url(api_url: str) -> str:
    """GitHub's site, for github.com, a ghe.com tenant or Enterprise Server."""
    if api_url.endswith("/api/v3"):
        return api_url.removesuffix("/api/v3")
    parts = urlsplit(api_url)
    return parts._replace(netloc=parts.netloc.removeprefix("api.")).geturl()


def graphql_url(api_url: str) -> str:
    return f"{api_url.removesuffix('/v3')}/graphql"
