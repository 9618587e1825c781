import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.methods.neural.schedule import Schedule, TokenCache, write_tokens
from ldkp.methods.neural.windows import UNLABELLED, Tokens, Windowing, batches

FIRST, SEPARATOR = 70_001, 70_002
windowings = st.builds(
    Windowing,
    st.integers(32, 90),
    st.floats(0, 0.5),
    st.booleans(),
    st.just(FIRST),
    st.just(SEPARATOR),
)


def paper(length, title=4, start=0):
    return Tokens(start + np.arange(length), np.arange(length) % 3, min(title, length))


@given(windowings, st.integers(0, 400), st.integers(0, 100), st.none() | st.integers(1, 3))
def test_each_sub_word_is_answered_for_once(windowing, length, title, limit):
    tokens = paper(length, title)
    rows = windowing.rows(tokens, limit)
    answered = [place for row in rows for place in row.places if place >= 0]
    assert answered == list(range(len(answered) if limit else length))
    for number, row in enumerate(rows):
        assert len(row.ids) == windowing.lengths(length, tokens.title, number) <= windowing.size
        assert (row.ids[0], row.ids[-1]) == (FIRST, SEPARATOR)
        assert (row.ids == row.places)[row.places >= 0].all()
        assert (row.labels == row.ids % 3)[row.labels != UNLABELLED].all()


def test_every_window_has_the_title_and_only_the_first_learns_from_it():
    rows = Windowing(32, 0.25, True, FIRST, SEPARATOR).rows(paper(100))
    assert len(rows) == 6
    for row in rows:
        assert row.ids[: row.global_tokens + 1].tolist() == [FIRST, 0, 1, 2, 3, SEPARATOR]
        assert (row.labels[1:5] == UNLABELLED).all() == (row is not rows[0])
    # A window answers for nothing within half the overlap of its edge.
    assert rows[1].ids[6:-1].tolist() == list(range(21, 46))
    assert rows[1].places[rows[1].places >= 0].tolist() == list(range(25, 42))


def test_the_papers_own_window_is_just_the_first_sub_words():
    (row,) = Windowing(32, 0.25, False, FIRST, SEPARATOR).rows(paper(100), limit=1)
    assert row.ids.tolist() == [FIRST, *range(30), SEPARATOR]
    assert row.global_tokens == 0


@given(st.lists(st.integers(1, 60)), st.integers(1, 200))
def test_batches_hold_every_row_within_the_budget(lengths, budget):
    rows = [Windowing(64, 0, False, FIRST, SEPARATOR).row(paper(n), 0) for n in lengths]
    groups = list(batches(rows, budget))
    assert sorted(id(row) for group in groups for row in group) == sorted(map(id, rows))
    for group in groups:
        assert len(group) == 1 or len(group) * max(len(row.ids) for row in group) <= budget


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """200 papers of 300 sub-words, whose ids tell the paper and the place. One shard is empty."""
    folders = []
    for numbers in (range(150), (), range(150, 200)):
        folders.append(tmp_path_factory.mktemp("shard"))
        write_tokens(folders[-1], (paper(300, start=300 * n) for n in numbers), 70_003)
    return TokenCache(folders)


def drawn(cache, tokens_per_paper, epochs=1, seed=0, first_only=False):
    """Each window as (paper, number), in the order of training."""
    windowing = Windowing(32, 0, False, FIRST, SEPARATOR)
    schedule = Schedule(cache, windowing, epochs, 128, tokens_per_paper, seed, first_only)
    steps = list(schedule.steps(0, len(schedule)))
    assert len(steps) == len(schedule) and {len(step) for step in steps[:20]} == {4}
    return [divmod(int(row.ids[1]) // 30, 10) for step in steps for row in step]


def test_the_cache_maps_papers_without_reading_them(cache):
    tokens = cache[170]
    assert isinstance(tokens.ids, np.memmap)
    assert tokens.ids.tolist() == list(range(51_000, 51_300)) and tokens.title == 4


@pytest.mark.parametrize("budget", [None, 320])
def test_an_ample_budget_trains_on_every_window_once(cache, budget):
    assert sorted(drawn(cache, budget)) == [(n, k) for n in range(200) for k in range(10)]


def test_a_budget_keeps_every_opening_and_favours_early_windows(cache):
    numbers = np.bincount([number for _, number in drawn(cache, 64, epochs=5)])
    assert numbers[0] == 1000 and 900 < numbers[1:].sum() < 1100
    assert numbers[1] > 2 * numbers[4] > 2 * numbers[9] > 0
    assert {number for _, number in drawn(cache, None, first_only=True)} == {0}


def test_the_order_follows_the_seed_and_the_epoch(cache):
    both = drawn(cache, 32, epochs=2)
    assert both == drawn(cache, 32, epochs=2) != drawn(cache, 32, epochs=2, seed=1)
    assert both[:200] != both[200:]
