"""The allowlist of webhook hosts. URLs and allowlist entries are normalized to `host:port` and must match exactly."""

from collections.abc import Iterable

import httpx2

from swarmfit.errors import InvalidInput

DEFAULT_PORTS = {"http": 80, "https": 443}


def parse_address(text: str) -> str:
    """Return the `host:port` of the webhook URL `text`.

    The URL is parsed by the HTTP client that sends the deliveries, so validation and sending cannot disagree.
    """
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise InvalidInput(f"url: {error}") from None
    if url.scheme not in DEFAULT_PORTS or not url.raw_host:
        raise InvalidInput("url: expected https://HOST/PATH or http://HOST/PATH")
    if url.userinfo:
        raise InvalidInput(
            "url: remove the username and password; the receiver authenticates swarmfit by its signature"
        )
    port = DEFAULT_PORTS[url.scheme] if url.port is None else url.port
    return f"{url.raw_host.decode()}:{port}"


def parse_allowed_addresses(hosts: Iterable[str]) -> set[str]:
    """Return the `host:port` addresses that `hosts` allows. A host without a port allows ports 80 and 443."""
    return {parse_address(f"{scheme}://{host}") for host in hosts for scheme in DEFAULT_PORTS}
