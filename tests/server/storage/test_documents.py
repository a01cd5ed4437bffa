import pytest

from swarmfit.errors import Conflict
from swarmfit.server.storage.documents import VersionedJsonDocument

VERSION_1_COLUMN = VersionedJsonDocument("size", dict[str, int])
VERSION_3_COLUMN = VersionedJsonDocument(
    "size", dict[str, int], lambda old: {"cm": 100 * old["m"]}, lambda old: {"mm": 10 * old["cm"]}
)


@pytest.mark.parametrize(
    "stored_json",
    [
        '{"m": 2}',
        VERSION_1_COLUMN.process_bind_param({"m": 2}, None),
        '{"type":"size","version":2,"value":{"cm":200}}',
        VERSION_3_COLUMN.process_bind_param({"mm": 2000}, None),
    ],
    ids=["no envelope", "version 1", "version 2", "version 3"],
)
def test_every_earlier_version_is_upgraded(stored_json):
    assert VERSION_3_COLUMN.process_result_value(stored_json, None) == {"mm": 2000}


def test_a_newer_version_is_rejected():
    with pytest.raises(Conflict, match="newer swarmfit"):
        VERSION_1_COLUMN.process_result_value(VERSION_3_COLUMN.process_bind_param({"mm": 1}, None), None)
