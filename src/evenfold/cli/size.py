"""`evenfold size`."""

from typing import Annotated

from typer import Option

from evenfold.api.size import sample_size
from evenfold.cli.terminal import say


def size(
    *,
    prevalence: Annotated[
        float, Option(metavar="P", help="The share of patients with the outcome, such as 0.05.")
    ],
    parameters: Annotated[
        int | None, Option(metavar="K", help="The candidate coefficients, without the intercept.")
    ] = None,
    auroc: Annotated[float | None, Option(metavar="A", help="The AUROC that you expect.")] = None,
    r2: Annotated[
        float | None, Option("--r2", metavar="R", help="Or the Cox-Snell R-squared.")
    ] = None,
    validation: Annotated[
        bool, Option("--validation", help="To validate a model; needs no --parameters.")
    ] = False,
) -> None:
    """Say how many patients it takes to develop or validate a model."""
    say(
        sample_size(
            prevalence=prevalence, parameters=parameters, auroc=auroc, r2=r2, validation=validation
        )
    )
