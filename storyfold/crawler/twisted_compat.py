"""Patches of Twisted's HTTP client, for behaviour that neither Twisted nor Scrapy has a setting for."""

from contextlib import suppress
from functools import cache
from typing import Any

from scrapy.settings import BaseSettings
from twisted.internet import _sslverify, tcp
from twisted.web._newclient import DONE, HTTPClientParser, HTTPParser
from twisted.web.http_headers import InvalidHeaderName

from storyfold.crawler.caches import BoundedDict

MAX_HEADER_BYTES = 2**20
HEADER_SIZE_ERROR = f"response headers exceed MAX_HEADER_BYTES ({MAX_HEADER_BYTES})"
_READ_BYTES = 2**19  # each read passes through Twisted's and Scrapy's whole stack
_HEADER_CHUNK_BYTES = 8192  # Twisted copies the rest of a chunk for each header line
_MISSING_ISSUER_CODES = (2, 20, 21)
_VERIFY_ERRORS = {
    9: "it is not valid yet",
    10: "it has expired",
    18: "it is self-signed; to trust it, add it to the file that SSL_CERT_FILE names",
    19: "its root is not trusted; to trust it, add it to the file that SSL_CERT_FILE names",
}

certificate_errors: BoundedDict[str, str] = BoundedDict(1000)
"""The cause of the latest certificate chain error of each host name."""


class TwistedCompatAddon:
    def update_settings(self, settings: BaseSettings) -> None:
        tcp.Connection.bufferSize = _READ_BYTES
        _patch_header_parsing()
        _patch_certificate_callback()


@cache
def _patch_header_parsing() -> None:
    """Limit the total size of response headers in place of each line's, and skip invalid header names."""
    receive_data = HTTPClientParser.dataReceived

    def receive_limited_data(parser: Any, data: bytes) -> None:
        while parser.line_mode and data and parser.state != DONE:
            chunk, data = data[:_HEADER_CHUNK_BYTES], data[_HEADER_CHUNK_BYTES:]
            parser.header_bytes = getattr(parser, "header_bytes", 0) + len(chunk)
            if parser.header_bytes > MAX_HEADER_BYTES:
                raise ValueError(HEADER_SIZE_ERROR)
            receive_data(parser, chunk)
        if data and parser.state != DONE:
            receive_data(parser, data)

    def receive_valid_header(parser: Any, name: bytes, value: bytes) -> None:
        with suppress(InvalidHeaderName):
            HTTPParser.headerReceived(parser, name.rstrip(), value)

    HTTPClientParser.MAX_LENGTH = MAX_HEADER_BYTES
    HTTPClientParser.dataReceived = receive_limited_data  # type: ignore[method-assign]
    HTTPClientParser.headerReceived = receive_valid_header  # type: ignore[method-assign]


@cache
def _patch_certificate_callback() -> None:
    """Record why verification fails, which Twisted's exception omits. The verdict is unchanged."""
    create_callback = _sslverify._verifyCB

    def create_recording_callback(protocol: Any, is_dns_name: bool, hostname: str) -> Any:
        callback = create_callback(protocol, is_dns_name, hostname)

        def verify_certificate(
            connection: Any, certificate: Any, code: int, depth: int, is_valid: bool
        ) -> bool:
            if not is_valid:
                certificate_errors[hostname] = _describe_verify_error(certificate, code)
            return callback(connection, certificate, code, depth, is_valid)

        return verify_certificate

    _sslverify._verifyCB = create_recording_callback  # type: ignore[assignment]


def _describe_verify_error(certificate: Any, code: int) -> str:
    if code not in _MISSING_ISSUER_CODES:
        return _VERIFY_ERRORS.get(code, f"OpenSSL verify error {code}")
    issuer = "?"
    with suppress(ValueError):
        issuer = certificate.to_cryptography().issuer.rfc4514_string()[:150]
    return (
        f'its chain lacks the intermediate or root certificate "{issuer}"; ask the site to send the full '
        "chain, or add that certificate to the file that SSL_CERT_FILE names"
    )
