"""Draws for the operators that index, contract or interpolate by their inputs' values."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto

from one_operator import Case


def indices(case: Case, values: np.ndarray) -> str:
    """A constant, or cast from an input."""
    if case.one_of(False, True):
        return case.integers(values)
    return case.node("Cast", case.variable(values), to=TensorProto.INT64)


def einsum(case: Case) -> None:
    equation = case.one_of(
        "bij,bjk->bik", "ij,kj", "bhqd,bhkd->bhqk", "ijk->kj", "iij->ij", "ab,bc,cd->da", "ij,kl->jlik", "...ij,...jk"
    )
    sizes = dict(zip("abcdhijklq.", case.sizes(11, 2, 6), strict=True))
    terms = equation.split("->")[0].replace("...", ".").split(",")
    case.node("Einsum", *(case.input([sizes[letter] for letter in term]) for term in terms), equation=equation)


def scattering(case: Case) -> None:
    case.opset = 18
    shape = case.sizes(3, 3, 5)
    reduction = case.maybe("add", "mul", "max", "min")
    data = case.input(shape)
    if case.one_of(False, True):
        axis = case.axis(3)
        # Only a reduction says what two updates of one element give.
        order = np.argsort(case.values(shape), axis) // (2 if reduction else 1)
        places = order[:2, :2, :3] - case.one_of(0, shape[axis])
        updates = case.input(places.shape)
        case.node("ScatterElements", data, indices(case, places), updates, axis=axis, reduction=reduction)
        return
    axes = case.one_of(1, 2, 3)
    flat = case.random.choice(np.prod(shape[:axes]), (3, 1), replace=reduction is not None)
    tuples = np.stack(np.unravel_index(flat, shape[:axes]), -1)
    case.node("ScatterND", data, indices(case, tuples), case.input([3, 1, *shape[axes:]]), reduction=reduction)


def gathering(case: Case) -> None:
    shape, batch, axes = case.sizes(4), case.one_of(0, 1), case.one_of(1, 2, 3)
    sizes = np.array(shape[batch : batch + axes])
    tuples = case.random.integers(-sizes, sizes, (shape[0], 3, axes))
    case.node("GatherND", case.input(shape), indices(case, tuples), batch_dims=batch)


def top_k(case: Case) -> None:
    shape = case.sizes(3, 4, 40)
    # Few different values, so that there are ties.
    source = case.variable(np.round(case.values(shape) * 8))
    count = case.integers([case.one_of(1, 3)])
    case.several("TopK", 2, source, count, axis=case.maybe(case.axis(3)), largest=case.maybe(0, 1))


def warping(case: Case) -> None:
    case.opset = 20
    image = case.input([2, *case.sizes(3, 3, 7)])
    if case.one_of(False, True):
        corners = np.sort(case.values([3, 2, 2], -1, 8), 1).reshape(3, 4)
        case.node(
            "RoiAlign",
            image,
            case.variable(corners),
            case.integers([1, 0, 1]),
            output_height=case.maybe(2, 3),
            output_width=case.maybe(2, 3),
            sampling_ratio=case.maybe(1, 2),
            spatial_scale=case.maybe(0.5),
            coordinate_transformation_mode=case.maybe("half_pixel", "output_half_pixel"),
        )
        return
    case.node(
        "GridSample",
        image,
        case.input([2, *case.sizes(2), 2], -1.5, 1.5),
        mode=case.maybe("nearest", "linear", "cubic"),
        padding_mode=case.one_of("zeros", "reflection"),
        align_corners=case.maybe(0, 1),
    )


INDEXING_DRAWS = [einsum, scattering, gathering, top_k, warping]
