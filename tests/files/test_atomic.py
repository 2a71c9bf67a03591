import pytest

from fewsim.files.atomic import atomic_path


def test_the_file_appears_only_when_it_is_whole(tmp_path):
    path = tmp_path / "new" / "a.csv"
    with atomic_path(path) as draft:
        draft.write_text("whole")
        assert (draft.name[0], draft.suffix, path.exists()) == (".", ".csv", False)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "whole"


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_keeps_the_old_file_and_leaves_no_draft(tmp_path, error):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(error), atomic_path(path) as draft:
        draft.write_text("half")
        raise error
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_of_two_writers_the_last_to_finish_wins(tmp_path):
    path = tmp_path / "a.csv"
    with atomic_path(path) as slow:
        slow.write_text("slow")
        with atomic_path(path) as quick:
            quick.write_text("quick")
        assert path.read_text() == "quick"
    assert path.read_text() == "slow"
