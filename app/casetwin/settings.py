"""Settings, read from CASETWIN_* environment variables."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from casetwin.problems import Misconfigured


def _split(value: str | list[str]) -> list[str]:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CASETWIN_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("casetwin"))
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    model_memory_mb: int = Field(2048, ge=1)
    job_slots: int = Field(1, ge=1)
    job_lease_seconds: float = Field(15, ge=1)
    dask_scheduler: str | None = None
    retention_days: float | None = Field(None, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data_dir / 'casetwin.db'}"

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    def make_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)

    def find_admin_key(self) -> str:
        """The configured key, or the one kept in the data folder, which is made on first use."""
        if self.admin_key:
            return self.admin_key.get_secret_value()
        if not self.url.startswith("sqlite"):
            raise Misconfigured("With Postgres, set CASETWIN_ADMIN_KEY, so that all replicas share one key.")
        if not self.admin_key_file.exists():
            self.make_data_dir()
            # Linking a finished file means that two first starts agree, and a crash leaves no empty key.
            with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft, suppress(FileExistsError):
                print(new_secret(), file=draft, flush=True)
                self.admin_key_file.hardlink_to(draft.name)
        return self.admin_key_file.read_text().strip()


def new_secret() -> str:
    return f"ct_{secrets.token_urlsafe(32)}"
