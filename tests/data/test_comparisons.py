from rigwatch.data.values.cells import comparisons


def test_a_comma_that_may_part_thousands_makes_no_limit():
    assert comparisons("< 1,000") == ()
    assert comparisons(">= 0,985 and < 1,5") == ((">=", 0.985), ("<", 1.5))
