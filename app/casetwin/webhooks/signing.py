"""Signatures as in the Standard Webhooks specification."""

import base64
import hmac
import time

from casetwin import outbound
from casetwin.problems import Invalid

FEWEST_BYTES = 24


def signing_key(name: str) -> bytes:
    try:
        key = base64.b64decode(outbound.secret(name).removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < FEWEST_BYTES:
        raise Invalid(
            f"The secret `{name}` cannot sign. Set it to `whsec_` and the base64 of {FEWEST_BYTES} or more "
            "random bytes, such as `openssl rand -base64 32` gives."
        )
    return key


def headers(secret_name: str, webhook_id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    signature = hmac.digest(signing_key(secret_name), f"{webhook_id}.{now}.".encode() + body, "sha256")
    return {
        "webhook-id": webhook_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
