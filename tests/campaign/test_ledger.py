import pytest

from fewsim.campaign.folder import RunFolder
from fewsim.campaign.ledger import Forecast, Ledger
from fewsim.errors import InputError
from fewsim.learning.contracts import Result


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path / "ledger.jsonl")
    ledger.record_ask(["a", "b", "c"], [Forecast("y", 1.0, 0.5)] * 3)
    ledger.record_results([Result("c", {"y": 0.1}), Result("b", error="diverged")])
    return ledger


def test_labels_keep_the_order_asked(ledger):
    ledger.record_results([Result("never asked", {"y": 2.0}), Result("a", {"y": 1 / 3})])
    reopened = Ledger(ledger.path)
    assert reopened.labelled("y") == ["a", "c", "never asked"]
    assert reopened.values["a"] == {"y": 1 / 3}
    assert (reopened.failures, reopened.pending) == ({"b": "diverged"}, {})


def test_a_write_cut_at_any_byte_is_as_if_never_made(ledger):
    before = ledger.path.read_bytes()
    ledger.record_results([Result("a", {"y": 5.0})])
    after = ledger.path.read_bytes()
    for length in range(len(before), len(after)):
        ledger.path.write_bytes(after[:length])
        reopened = Ledger(ledger.path)
        assert list(reopened.pending) == ["a"]
        reopened.record_results([Result("a", {"y": 5.0})])
        assert ledger.path.read_bytes() == after


def test_a_repeat_changes_nothing_and_a_conflict_records_nothing(ledger):
    before = ledger.path.read_bytes()
    ledger.record_results([Result("c", {"y": 0.1}), Result("b", error="diverged")])
    with pytest.raises(InputError, match=r"'c' has y = 0\.1 already"):
        ledger.record_results([Result("a", {"y": 1.0}), Result("c", {"y": 0.2})])
    assert ledger.path.read_bytes() == before


def test_two_writers_never_share_an_id(ledger):
    other = Ledger(ledger.path)
    assert ledger.record_ask(["d", "e"])
    assert not other.record_ask(["e", "f"])
    assert list(other.pending) == ["a", "d", "e"]


def test_a_newer_format_and_a_damaged_line_are_named(ledger):
    text = ledger.path.read_text()
    ledger.path.write_text(text.replace('"format": 1', '"format": 99'))
    with pytest.raises(InputError, match="format 99"):
        Ledger(ledger.path)
    ledger.path.write_text(text.replace('"asked"', '"asked'))
    with pytest.raises(InputError, match="line 2"):
        Ledger(ledger.path)
    ledger.path.write_text("")
    with pytest.raises(InputError, match="lost its content"):
        Ledger(ledger.path)


def test_a_folder_with_the_users_own_labels_is_left_alone(tmp_path):
    (tmp_path / "labels.csv").write_text("id,y\na,1\n")
    with pytest.raises(InputError, match="would overwrite"):
        RunFolder(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]
