"""From a secret to its key, with a limit on guessing."""

import hmac
import time
from collections import Counter

from casetwin.keys.actions import digest, find
from casetwin.keys.key import ADMIN, Key
from casetwin.limits import FAILED_SIGN_INS_A_MINUTE
from casetwin.problems import NotSignedIn, TooManyTries
from casetwin.service import Service


class SignIn:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.admin = digest(service.settings.find_admin_key())
        self.minute = 0
        self.failures: Counter[str] = Counter()
        self.welcomed: dict[tuple[str, str], str] = {}

    async def __call__(self, secret: str, address: str) -> Key:
        """Past the limit, an address may use only keys that it used before.

        So a guesser learns nothing, yet cannot lock out the callers behind the same proxy.
        """
        attempt = address, secret
        if (secret_digest := self.welcomed.get(attempt)) is None:
            secret_digest = digest(secret)
            if (minute := int(time.monotonic() // 60)) != self.minute:
                self.minute, self.failures = minute, Counter()
            if self.failures[address] >= FAILED_SIGN_INS_A_MINUTE:
                raise TooManyTries("Too many unknown keys came from this address. Wait a minute.")
        try:
            key = await self.by_digest(secret_digest)
        except NotSignedIn:
            self.failures[address] += 1
            self.welcomed.pop(attempt, None)
            raise
        self.welcomed[attempt] = secret_digest
        return key

    async def by_digest(self, secret_digest: str) -> Key:
        if hmac.compare_digest(secret_digest, self.admin):
            return ADMIN
        return await self.service.recent(find, secret_digest)
