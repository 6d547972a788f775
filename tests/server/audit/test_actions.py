from genlore_server.audit.actions import ACTIONS_BY_METHOD
from genlore_server.transport.dispatch import SERVICES


def test_every_rpc_has_an_audit_action():
    assert set(ACTIONS_BY_METHOD) == {method.name for service in SERVICES for method in service.methods}
