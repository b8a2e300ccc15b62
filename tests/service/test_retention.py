import time

import making
from casetwin.predictions.chores import prune
from casetwin.service import Service
from casetwin.settings import Settings
from servers import ok


def test_pruning_is_off_by_default_and_never_takes_an_open_review(start):
    server = start()
    api = server.api
    making.model(api, "loans", making.loans(), audit_rate=0)
    sure, odd = {"income": 70, "debt": 5, "job": "retired"}, {"income": 9000, "debt": 5, "job": "retired"}
    _, pending, claimed, done = (a["id"] for a in making.predict_all(api, "loans", [sure, odd, odd, odd]))
    ok(api.post(f"/v1/reviews/{claimed}/claim"))
    ok(api.post(f"/v1/reviews/{done}/verdict", json={"verdict": "confirm"}))
    time.sleep(0.01)

    def kept(days):
        service = Service(Settings(database_url=server.database_url, retention_days=days))
        prune(service)
        service.db.engine.dispose()
        return {prediction["id"] for prediction in ok(api.get("/v1/predictions"))["items"]}

    assert len(kept(None)) == len(kept(1)) == 4
    assert kept(1e-9) == {pending, claimed}
