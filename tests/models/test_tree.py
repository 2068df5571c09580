import copy
import pickle
import sys

import pytest

from casecast.models.tree import TAU, Operator, leaf, node


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree))])
def test_a_tree_deeper_than_the_recursion_limit_can_be_copied(clone):
    tree, text, operators = leaf("a"), "'a'", list(Operator)
    for depth in range(2 * sys.getrecursionlimit()):
        operator = operators[depth % len(operators)]
        tree = node(operator, leaf(str(depth)), tree, TAU)
        text = f"{operator.value}('{depth}', {text}, τ)"
    copied = clone(tree)
    assert copied is not tree
    assert repr(copied) == text
    assert (copied, hash(copied)) == (tree, hash(tree))


def test_trees_with_the_same_leaves_differ_by_their_shape():
    a, b, c = map(leaf, "abc")
    first = node(Operator.SEQUENCE, node(Operator.CHOICE, a, b), c)
    assert first != node(Operator.SEQUENCE, node(Operator.CHOICE, a, b, c))
