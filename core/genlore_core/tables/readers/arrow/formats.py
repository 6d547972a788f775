"""Recognise Parquet and Arrow files by their signatures."""

STREAM_SIGNATURE = b"\xff\xff\xff\xff"
ENCRYPTED_PARQUET_SIGNATURE = b"PARE"
FORMAT_NAMES = {"parquet": "Parquet", "arrow": "Arrow"}


def detect_columnar_format(data: bytes) -> str | None:
    """Return `parquet`, `arrow` or None. Text that starts like one, as in the header `PAR1`, gives None."""
    has_parquet_signatures = data[:4] in (b"PAR1", ENCRYPTED_PARQUET_SIGNATURE) and data[-4:] == data[:4]
    if data.startswith(b"PAR1\x15") or (has_parquet_signatures and b"\0" in data[-8:]):
        return "parquet"
    return "arrow" if data.startswith((b"ARROW1\0\0", b"FEA1\0", STREAM_SIGNATURE)) else None
