"""The store as one file. Leases are locks on files beside it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from sqlalchemy import URL, event
from sqlalchemy.exc import DBAPIError

from storyfold.errors import ConfigError, StoreError
from storyfold.models import compute_digest
from storyfold.store.backends import LOCK_TIMEOUT_MESSAGE, LOCK_TIMEOUT_SECONDS, Backend
from storyfold.store.sql import Db

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PRAGMAS = (
    "page_size = 16384",  # articles are long; applies only to a new file
    "synchronous = NORMAL",
    "foreign_keys = ON",
    "cache_size = -8000",  # KiB per connection; any other process's commit invalidates it
    "journal_size_limit = 67108864",
    "wal_autocheckpoint = 2000",
)
_ERROR_MESSAGES = {
    sqlite3.SQLITE_BUSY: LOCK_TIMEOUT_MESSAGE,
    sqlite3.SQLITE_FULL: "the disk is full; what was stored before is safe, so free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk is full or failing; what was stored before is safe",
    sqlite3.SQLITE_NOTADB: "the file is not a SQLite database",
    sqlite3.SQLITE_CORRUPT: "the file is damaged; restore it from a backup",
    sqlite3.SQLITE_CANTOPEN: "cannot open the file; check that it and its directory may be written",
    sqlite3.SQLITE_READONLY: "the file or its directory is read-only",
}


class SQLite(Backend):
    is_shared = False

    def __init__(self, url: URL, *, read_only: bool) -> None:
        if not url.database or url.database == ":memory:":
            raise ConfigError("a SQLite store needs a file: write sqlite:///storyfold.db")
        self.name = url.database
        self._path = Path(url.database).expanduser().resolve()
        if not self._path.parent.is_dir():
            raise StoreError(f"store {self.name}: the directory {self._path.parent} does not exist")
        if read_only and not self._path.exists():
            raise StoreError(f"store {self.name} does not exist")
        is_writable = all(os.access(path, os.W_OK) for path in (self._path, self._path.parent))
        self.is_read_only = read_only or (self._path.exists() and not is_writable)
        url = url.set(database=str(self._path), query={"timeout": str(LOCK_TIMEOUT_SECONDS), **url.query})
        if self._path.exists() and not is_writable:
            # A WAL reader has to create the -wal and -shm files. Without a -wal file there is no writer.
            mode = {"mode": "ro"} if Path(f"{self._path}-wal").exists() else {"immutable": "1"}
            url = url.set(database=f"file:{quote(str(self._path))}").update_query_dict({"uri": "true"} | mode)
        # The driver would begin a transaction only at the first write, and lose updates made on stale reads.
        super().__init__(url, connect_args={"isolation_level": None})
        event.listen(self.engine, "connect", self._set_pragmas)
        self._locks: dict[str, BaseFileLock] = {}

    def _set_pragmas(self, connection: sqlite3.Connection, record: Any) -> None:
        for pragma in (*_PRAGMAS, "query_only = ON" if self.is_read_only else "journal_mode = WAL"):
            connection.execute(f"PRAGMA {pragma}")

    def copy_to(self, path: Path) -> None:
        with self.engine.connect() as db, closing(sqlite3.connect(path)) as target:
            db.connection.backup(target)

    def begin_read(self, db: Db) -> None:
        db.exec_driver_sql("BEGIN")

    def begin_write(self, db: Db) -> None:
        db.exec_driver_sql("BEGIN IMMEDIATE")

    def describe_error(self, error: DBAPIError) -> str:
        return _ERROR_MESSAGES.get(getattr(error.orig, "sqlite_errorcode", 0) & 0xFF) or str(error.orig)

    def _try_lock(self, name: str) -> bool:
        from filelock import FileLock, Timeout  # it imports asyncio, which commands with no lease can skip

        lock = FileLock(
            Path(f"{self._path}-leases", compute_digest(name).hex()), blocking=False, thread_local=False
        )
        try:
            lock.acquire()
        except Timeout:
            return False
        self._locks[name] = lock
        return True

    def _unlock(self, name: str) -> None:
        self._locks.pop(name).release()
