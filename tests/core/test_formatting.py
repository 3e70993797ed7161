import pytest

from weald.core.formatting import figure, listing, percent


def test_listing():
    assert [listing(list(names), most=2) for names in ("", "a", "ab", "abc", "abcd")] == [
        "", "a", "a and b", "a, b and c", "a, b and 2 more",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (0.42849, "0.428"), (31234.5, "31,234"), (-2.5, "-2.50"), (3e-9, "3e-09")]
)
def test_a_figure_has_three_digits(value, text):
    assert figure(value) == text


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0.0%"), (1, "100.0%"), (0.99996, "99.996%"), (0.0001, "0.01%")]
)
def test_only_none_and_all_look_like_none_and_all(share, text):
    assert percent(share) == text
