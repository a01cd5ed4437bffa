"""Size-limited decompression of gzip files."""

import gzip
import io
import zlib

from swarmfit.errors import InvalidInput
from swarmfit.tables.limits import TableLimits

GZIP_SIGNATURE = b"\x1f\x8b"


def decompress_gzip(data: bytes, limits: TableLimits) -> bytes:
    """Return the decompressed `data`. Decompression stops as soon as the output exceeds `limits.upload_bytes`."""
    try:
        with gzip.open(io.BytesIO(data)) as file:
            decompressed = file.read(limits.upload_bytes + 1)
    except OSError, EOFError, zlib.error:
        raise InvalidInput("The gzip file is damaged or truncated. Compress it and send it again.") from None
    limits.check_bytes(len(decompressed))
    return decompressed
