"""The store on a server that several machines share. Leases are advisory locks of one session."""

from contextlib import suppress
from importlib.util import find_spec

from sqlalchemy import URL, Connection, func, select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from storyfold.errors import ConfigError, StoreError
from storyfold.models import compute_digest
from storyfold.store.backends import LOCK_TIMEOUT_MESSAGE, LOCK_TIMEOUT_SECONDS, Backend
from storyfold.store.sql import Db

# Each peer detects a dead host within about a minute, and the server then releases its leases.
_KEEPALIVES = {"keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_TCP_TIMEOUT = {"tcp_user_timeout": "60000"}
_CLIENT_OPTIONS = {"connect_timeout": "10", **_KEEPALIVES, **_TCP_TIMEOUT}
_SESSION_OPTIONS = {f"tcp_{name}": value for name, value in _KEEPALIVES.items()} | _TCP_TIMEOUT
_SESSION_OPTIONS |= {
    "lock_timeout": f"{LOCK_TIMEOUT_SECONDS}s",
    "random_page_cost": "1.1",  # the default assumes disks, and scans a whole table for 1% of its rows
    # Compiling a query or starting parallel workers takes longer than a page's queries do.
    "jit": "0",
    "parallel_setup_cost": "50000",
}
_LOCK_NOT_AVAILABLE = "55P03"


def _compute_lock_id(name: str) -> int:
    return int.from_bytes(compute_digest("storyfold", name)[:8], signed=True)


class Postgres(Backend):
    is_shared = True

    def __init__(self, url: URL, *, read_only: bool) -> None:
        self.is_read_only = read_only
        if not find_spec("psycopg"):
            raise ConfigError("PostgreSQL needs a driver: install Storyfold with its `postgres` extra")
        self.name = url.difference_update_query(["password", "sslpassword"]).render_as_string()
        options = [f"-c {name}={value}" for name, value in _SESSION_OPTIONS.items()]
        options += url.normalized_query.get("options", ())
        super().__init__(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            # Prepared statements switch to a generic plan, which makes searches for common words slow.
            connect_args={name: value for name, value in _CLIENT_OPTIONS.items() if name not in url.query}
            | {"options": " ".join(options), "client_encoding": "utf8", "prepare_threshold": None},
        )
        self._session: Connection | None = None

    def begin_read(self, db: Db) -> None:
        db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def begin_write(self, db: Db) -> None:
        db.execute(select(func.pg_advisory_xact_lock(_compute_lock_id("writer"))))
        with self._mutex:
            if self._leases:
                self._get_lease_session()

    def describe_error(self, error: DBAPIError) -> str:
        if getattr(error.orig, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
            return LOCK_TIMEOUT_MESSAGE
        cause = " ".join(str(error.orig).split("\n")[0].split())
        return f"the connection was lost ({cause}); try again" if error.connection_invalidated else cause

    def _get_lease_session(self) -> Connection:
        """Return the session that holds the leases. If it was lost, another process may hold them: raise."""
        if self._session is None:
            self._session = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            self._session.exec_driver_sql("SELECT 1")
        except SQLAlchemyError as error:
            raise StoreError(f"store {self.name}: the connection was lost during a job; try again") from error
        return self._session

    def _try_lock(self, name: str) -> bool:
        try:
            return bool(
                self._get_lease_session().scalar(select(func.pg_try_advisory_lock(_compute_lock_id(name))))
            )
        finally:
            self._drop_broken_session()

    def _unlock(self, name: str) -> None:
        with suppress(StoreError, SQLAlchemyError):  # a lost session has freed it already
            self._get_lease_session().execute(select(func.pg_advisory_unlock(_compute_lock_id(name))))
        self._drop_broken_session()

    def _drop_broken_session(self) -> None:
        if self._session is not None and self._session.invalidated and not self._leases:
            self._session.close()
            self._session = None

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
            self._session = None
        super().close()
