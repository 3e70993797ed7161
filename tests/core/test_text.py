from weald.core.text import fold, listed, nearest, numbered, printable


def test_controls_and_direction_overrides_become_visible():
    assert printable("a\x1b[31m\u202eb\n é") == r"a\x1b[31m\u202eb\n é"


def test_folding_sets_aside_case_spacing_and_unicode_form():
    assert fold(" Cafe\u0301\xa0 \uff21U  lait\u200b") == "café au lait"


def test_nearest_suggests_only_what_is_close():
    assert nearest("chrun", ["tenure", "Churn"]) == "Churn"
    assert nearest("zzz", ["tenure", "Churn"]) is None


def test_numbering_repeats_never_makes_a_new_one():
    assert numbered(["a", "a", "a_2", "a"]) == ["a", "a_3", "a_2", "a_4"]


def test_long_lists_are_cut():
    assert listed(list("abcd"), 2) == "'a', 'b' and 2 more"
