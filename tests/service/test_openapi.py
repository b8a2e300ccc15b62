import re
import subprocess
from pathlib import Path

import making
from servers import PROGRAM, ok


def test_generated_requests_get_no_500_and_only_documented_replies(start, tmp_path):
    server = start()
    # The document's examples name this model, so that generated requests get past the look-ups.
    making.model(server.api, "diabetes", making.houses(60))
    making.predict_all(server.api, "diabetes", [row | {"area": 9000} for row in making.houses(30)])
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(PROGRAM).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        checks,
    ]
    command += ["--header", f"Authorization: Bearer {server.key}", "--phases", "examples,coverage,fuzzing"]
    command += ["--max-examples", "8", "--seed", "1", "--generation-database", "none"]
    command += ["--suppress-health-check", "all", "--warnings", "off"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stdout[-8000:]


def test_every_operation_is_described_and_the_page_needs_no_network(server, api):
    document = ok(api.get("/openapi.json"))
    for path, operations in document["paths"].items():
        for operation in operations.values():
            assert operation["description"] and operation["tags"], path
            assert ("security" in operation) != path.startswith("/health/"), path
            assert "application/problem+json" in operation["responses"]["503"]["content"]
    addresses = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(addresses) >= 2
    assert all(
        address.startswith("/") and server.client(None).get(address).is_success for address in addresses
    )
