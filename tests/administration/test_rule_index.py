from hypothesis import given
from hypothesis import strategies as st

from findry.access.rule_index import RuleIndex
from findry.access.rules import Rule

principals = st.sampled_from("abcde")
lists = st.lists(st.tuples(st.booleans(), principals), max_size=4)
rules = st.none() | st.lists(lists, max_size=3).map(lambda each: Rule.of(*each))


@given(st.lists(st.tuples(st.sampled_from([1, 2]), rules), max_size=12), st.sets(principals), st.sets(principals))
def test_the_index_admits_just_whom_each_rule_does(stored, in_first, in_second):
    held = {1: in_first, 2: in_second}
    expected = [rule is None or rule.allows(held[source]) for source, rule in stored]
    index = RuleIndex((source, rule and rule.lists) for source, rule in stored)
    assert index.passed_by(held).tolist() == expected
