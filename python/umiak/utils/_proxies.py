"""Sends each request by the proxy that the environment names for it."""

import ssl
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx


class ProxyRouter(httpx.BaseTransport):
    """HTTPX's own reading of `no_proxy` raises at such entries as `[::1]` and `fd00::/8`."""

    def __init__(self) -> None:
        self._transports: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if (proxy := _proxy_for(request.url)) not in self._transports:
            authorities = ssl.create_default_context()  # The system's.
            self._transports[proxy] = httpx.HTTPTransport(verify=authorities, proxy=proxy)
        return self._transports[proxy].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    exempt = ({"no": entry.strip()} for entry in proxies.get("no", "").split(","))
    hosts = url.host, url.netloc.decode()
    if not proxy or any(proxy_bypass_environment(x, entry) for entry in exempt for x in hosts):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
