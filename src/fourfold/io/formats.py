"""Tell a file's format: by its first bytes where they tell, as they must for standard input, and else by its name."""

import re
from typing import Literal

from fourfold.core.errors import refusal
from fourfold.io.unpack import File

Format = Literal["delimited", "json", "parquet", "workbook"]

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
}
_JSON = rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"'
_TAR = rb"(?s).{257}ustar[\0 ]"
_FOREIGN = (
    (rb"RD[XAB][23]\n", "R", 'load("FILE"); write.csv(DATA, "rows.csv", row.names = FALSE)'),
    (rb"[XB]\n\0\0\0[\x02\x03]", "R", 'write.csv(readRDS("FILE"), "rows.csv", row.names = FALSE)'),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "Stata", 'export delimited using "rows.csv"'),
    (rb"\$FL[23]", "SPSS", "SAVE TRANSLATE /OUTFILE='rows.csv' /TYPE=CSV /ENCODING='UTF8' /FIELDNAMES."),
    (
        rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        "SAS",
        'proc export data=DATA outfile="rows.csv" dbms=csv; run;',
    ),
    (rb"ARROW1|FEA1", "Arrow", 'pandas.read_feather("FILE").to_parquet("rows.parquet")'),
    (rb"\x93NUMPY", "NumPy", 'pandas.DataFrame(numpy.load("FILE")).to_csv("rows.csv", index=False)'),
    (rb"\x80[\x04\x05]\x95|\x80[\x02\x03]c", "pickle", 'frame.to_parquet("rows.parquet")'),
    (rb"SQLite format 3\0", "SQLite", 'sqlite3 -header -csv FILE "SELECT * FROM TABLE" > rows.csv'),
)
"""The first bytes of files that only their own program reads, its name, and how it saves a table that we read."""


def find_format(file: File) -> Format:
    start = file.start()
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if re.match(_TAR, start):
        raise refusal("files.tar", file=file.name)
    for signature, program, command in _FOREIGN:
        if re.match(signature, start):
            raise refusal("files.foreign", file=file.name, program=program, command=command)
    return _SUFFIXES.get(file.suffix, "json" if re.match(_JSON, start) else "delimited")
