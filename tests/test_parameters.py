from typing import Literal

import numpy as np
import pytest

from evenfold import EvenfoldError
from evenfold._core.parameters import Count, Fraction, check_parameters, parameters
from evenfold.ensemble import BaggedClassifier
from evenfold.trees import C45Classifier


@parameters
class Declared:
    size: Literal["all"] | Count | Fraction | None = None


class Written(Declared):
    def __init__(self, size=None):
        super().__init__(size=size)


@pytest.mark.parametrize("kind", [Declared, Written])
def test_a_parameter_must_be_one_of_the_things_that_its_annotation_names(kind):
    for size in ("all", 3, np.int8(3), 0.5, 1.0, None):
        check_parameters(kind(size=size))
    for size in ("some", 0, 1.5, np.nan, [1]):
        with pytest.raises(EvenfoldError, match=r"size must be one of 'all', or a whole .* None"):
            check_parameters(kind(size=size))


def test_an_ensemble_checks_its_trees():
    with pytest.raises(EvenfoldError, match="C45Classifier's max_depth"):
        BaggedClassifier(C45Classifier(max_depth=0)).fit(np.eye(4), [0, 0, 1, 1])
