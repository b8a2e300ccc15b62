from casetwin.limits import BODY_BYTES
from servers import ok, refused


def test_a_call_without_a_known_key_is_refused(server):
    refused(server.client(None).get("/v1/keys"), 401, "Authorization")
    refused(server.client("guess").get("/v1/keys"), 401, "unknown")


def test_health_and_docs_need_no_key(server):
    for path in ("/health/live", "/health/ready", "/docs", "/openapi.json"):
        assert server.client(None).get(path).status_code == 200


def test_a_secret_is_shown_once_and_works_until_revoked(server, api):
    made = ok(api.post("/v1/keys", json={"name": "second admin", "role": "admin"}), 201)
    second = server.client(made["key"])
    listed = second.get("/v1/keys?limit=1000")
    assert made["id"] in [key["id"] for key in ok(listed)["items"]]
    assert made["key"] not in listed.text
    ok(api.delete(f"/v1/keys/{made['id']}"), 204)
    refused(second.get("/v1/keys"), 401, "revoked")
    event = ok(api.get("/v1/events"))["items"][0]
    assert (event["action"], event["subject"], event["key_id"]) == ("key.revoked", made["id"], "admin")


def test_only_admins_manage_keys(server):
    refused(server.client_with("predict").get("/v1/keys"), 403, "admin")


def test_pages_cover_a_list_once(server, api):
    for _ in range(3):
        server.client_with("review")
    seen, page = [], {"next": ""}
    while page["next"] is not None:
        page = ok(api.get("/v1/keys", params={"limit": 2, "cursor": page["next"]}))
        seen += page["items"]
    assert seen == ok(api.get("/v1/keys?limit=1000"))["items"]


def test_bad_requests_name_their_cause(api):
    refused(api.post("/v1/keys", json={"name": "a", "role": "predict", "colour": 1}), 422, "`colour`")
    refused(api.post("/v1/keys", json={"name": "a", "role": "admin", "models": ["m"]}), 422, "limited")
    refused(api.post("/v1/keys", content=b"{", headers={"content-type": "application/json"}), 422, "JSON")
    refused(api.get("/v1/events?cursor=x"), 422, "cursor")
    refused(api.get("/v1/nothing"), 404, "/docs")


def test_a_body_past_the_limit_is_refused(api):
    refused(api.post("/v1/keys", content=b" " * (BODY_BYTES + 1)), 413, "64 MB")
    for path in ("/v1/keys", "/v1/models/any/predict"):
        of_unknown_length = (b" " * (BODY_BYTES // 4) for _ in range(5))
        refused(api.post(path, content=of_unknown_length), 413, "64 MB")
