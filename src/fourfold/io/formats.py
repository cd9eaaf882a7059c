"""Tell a file's format: by its first bytes where they tell, as they must for standard input, and else by its name."""

import re

from fourfold.core.errors import refusal
from fourfold.wording import Message

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK\x03\x04",
    "Excel": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1\x15",
    "Arrow": rb"ARROW1|\xff{4}",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS XPORT": rb"HEADER RECORD\*{7}LIB",
    "npy": rb"\x93NUMPY",
}
_SUFFIXES = {
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "Excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
}
_FOREIGN = (
    (rb"RD[XAB][23]\n", "R", 'load("FILE"); write.csv(DATA, "rows.csv", row.names = FALSE)'),
    (rb"[XB]\n\0\0\0[\x02\x03]", "R", 'write.csv(readRDS("FILE"), "rows.csv", row.names = FALSE)'),
    (rb"FEA1", "Feather 1", 'pandas.read_feather("FILE").to_parquet("rows.parquet")'),
    (rb"\x80[\x04\x05]\x95|\x80[\x02\x03]c", "pickle", 'frame.to_parquet("rows.parquet")'),
    (rb"SQLite format 3\0", "SQLite", 'sqlite3 -header -csv FILE "SELECT * FROM TABLE" > rows.csv'),
)
"""The first bytes of files that only their own program reads, its name, and how it saves a table that we read."""


def find_format(name: str | Message, start: bytes, suffix: str) -> str:
    """The format as messages name it, given the first bytes. All delimited text is "CSV", and "JSON" is an array."""
    if re.match(rb"(?s).{257}ustar[\0 ]", start):
        raise refusal("files.tar", file=name)
    for signature, program, command in _FOREIGN:
        if re.match(signature, start):
            raise refusal("files.foreign", file=name, program=program, command=command)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return kind
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    kind = _SUFFIXES.get(suffix, "JSON Lines" if re.match(rb'(\[\s*)?\{\s*"', text) else "CSV")
    return "JSON" if kind == "JSON Lines" and text.startswith(b"[") else kind
