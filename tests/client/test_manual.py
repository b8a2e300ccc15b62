"""The manual's `sh` examples, and those of the OpenAPI page, against the demo."""

import httpx2
import pytest

from servers import ok

PAGES = [
    "tutorial",
    "api",
    "predictions",
    "models",
    "reports",
    "papers",
    "reviews",
    "monitoring",
    "operations",
]
STRICT_CURL = 'curl() { command curl --silent --show-error --fail-with-body --noproxy "*" "$@"; }\n'


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(demo, tmp_path, page):
    script = demo.examples(f"{page}.md", "sh")
    assert script and demo.run(tmp_path, "bash", "-eo", "pipefail", "-c", STRICT_CURL + script)


def example_of(schema, document):
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    if "examples" in schema:
        return schema["examples"][0]
    examples = {
        name: field["examples"][0]
        for name, field in schema.get("properties", {}).items()
        if "examples" in field
    }
    return examples or next(
        filter(None, (example_of(option, document) for option in schema.get("anyOf", ()))), None
    )


def test_the_openapi_examples_succeed(demo):
    """Every call that reads or posts JSON, and has an example for each thing that it needs."""
    api = httpx2.Client(
        base_url=demo.url, headers={"Authorization": f"Bearer {demo.key}"}, timeout=120, trust_env=False
    )
    document, tried, failed = ok(api.get("/openapi.json")), [], {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            needed = {
                parameter["name"]: next(iter(parameter.get("examples", {}).values()), {}).get("value")
                or parameter.get("example")
                or example_of(parameter["schema"], document)
                for parameter in operation.get("parameters", ())
                if parameter.get("required")
            }
            content = operation.get("requestBody", {}).get("content", {})
            body = (
                example_of(content["application/json"]["schema"], document)
                if "application/json" in content
                else None
            )
            # A webhook needs an allowed host, and a trial a version that was made by retaining.
            if "/webhook" in path or path.endswith("/trial"):
                continue
            if method == "delete" or None in needed.values() or (content and body is None):
                continue
            query = {name: value for name, value in needed.items() if f"{{{name}}}" not in path}
            reply = api.request(method, path.format(**needed), params=query, json=body)
            tried.append(operation["operationId"])
            if not reply.is_success:
                failed[operation["operationId"]] = reply.text
    assert {"predict", "predict_batch", "train_model", "infer", "invocations", "create_key"} <= set(tried)
    assert failed == {}
