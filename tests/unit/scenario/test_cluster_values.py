import pickle

from simoom.history.records import ClientShape
from simoom.scenario.cluster_values import client_value


def test_a_client_that_came_from_a_worker_is_written_without_its_defaults():
    client = ClientShape(name="db", pool="storage", meta={"rack": "r1"})

    keys = client_value(pickle.loads(pickle.dumps(client)))

    assert keys == {"pool": "storage", "meta": {"rack": "r1"}}
