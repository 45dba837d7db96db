"""Everything a site holds, as Zstandard-compressed JSON Lines that either database can take.

A header names the migrations that its tables are at. Then come each table's columns and rows, each stored file in
pieces, and a last line that says the backup is whole.
"""

FORMAT = "kernelindex-backup"
FORMAT_VERSION = 1


class BackupFailed(Exception):
    pass
