"""The registry of built-in and plug-in optimizers, and the field types and descriptions derived from it."""

from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from pydantic import BeforeValidator, ConfigDict, Field

from swarmfit.optimizers import abc, bpso, cmaes, cso, de, epso, exhaustive, firefly, ga, gwo, lshade, pso, random, woa
from swarmfit.optimizers.base import Optimizer, Parameters
from swarmfit.schema import Schema

FLOAT32_BYTES = 4

SEARCH_OVERHEAD_BYTES = 2**20
"""The memory allowance for the history, and for arrays with one entry per member rather than per coordinate."""

OPTIMIZERS: dict[str, type[Optimizer[Any]]] = {
    "gwo": gwo.GreyWolfOptimizer,
    "firefly": firefly.FireflyAlgorithm,
    "pso": pso.ParticleSwarm,
    "epso": epso.EnhancedParticleSwarm,
    "ga": ga.GeneticAlgorithm,
    "de": de.DifferentialEvolution,
    "lshade": lshade.LShade,
    "cmaes": cmaes.CmaEs,
    "cso": cso.CompetitiveSwarm,
    "abc": abc.ArtificialBeeColony,
    "woa": woa.WhaleOptimizer,
    "random": random.RandomSearch,
    "bpso": bpso.BinaryParticleSwarm,
    "exhaustive": exhaustive.ExhaustiveSearch,
}


def _load_plugins() -> Iterator[tuple[str, type[Optimizer[Any]]]]:
    """Yield the name and class of each optimizer in the `swarmfit.optimizers` entry point group, sorted by name."""
    for entry_point in sorted(entry_points(group="swarmfit.optimizers"), key=attrgetter("name")):
        optimizer_class = entry_point.load()
        if entry_point.name in OPTIMIZERS:
            raise ImportError(
                f"The optimizer {entry_point.value} has the entry point name {entry_point.name!r}, which is already "
                "registered. Choose a unique name."
            )
        declared_name = optimizer_class.parameters().name
        if declared_name != entry_point.name:
            raise ImportError(
                f"The optimizer {entry_point.value} has the entry point name {entry_point.name!r}, but its parameters "
                f"declare name={declared_name!r}. Use the same name in both."
            )
        yield entry_point.name, optimizer_class


OPTIMIZERS.update(_load_plugins())


class ForeignParameters(Parameters):
    """The parameters of an optimizer that is not installed, accepted so that its stored jobs and models still load."""

    model_config = ConfigDict(extra="allow")


def _expand_bare_name(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


def build_optimizer_field_type(parameter_classes: Iterable[type[Parameters]]) -> Any:
    """Return the type of a field that accepts any of `parameter_classes`, or an optimizer's name alone."""
    tagged_union = Annotated[Union[*parameter_classes], Field(discriminator="name")]  # type: ignore[valid-type]
    validator = BeforeValidator(_expand_bare_name, json_schema_input_type=OptimizerName | tagged_union)
    return Annotated[tagged_union, validator]


if TYPE_CHECKING:  # a type checker cannot evaluate types that are built at run time
    OptimizerName = str
    OptimizerSettings = Parameters
else:
    OptimizerName = Literal[*OPTIMIZERS]
    OptimizerSettings = build_optimizer_field_type(optimizer.parameters for optimizer in OPTIMIZERS.values())

StoredOptimizerSettings = Annotated[OptimizerSettings | ForeignParameters, Field(union_mode="left_to_right")]
"""The optimizer settings in a stored document, which may name a plug-in that is no longer installed."""


class ParameterInfo(Schema):
    """The type, default and allowed values of one optimizer parameter."""

    name: str
    type: Literal["integer", "number", "string", "boolean"]
    default: bool | int | float | str
    minimum: int | float | None = None
    maximum: int | float | None = None
    enum: list[str] | None = None
    """The allowed values of a string parameter."""
    description: str = ""


class OptimizerInfo(Schema):
    """An available optimizer and its parameters."""

    name: OptimizerName
    title: str
    source: str
    """The publication that describes the algorithm."""
    parameters: list[ParameterInfo]


def describe_optimizers() -> list[OptimizerInfo]:
    return [
        OptimizerInfo(
            name=name,
            title=optimizer_class.title,
            source=optimizer_class.source,
            parameters=_describe_parameters(optimizer_class.parameters),
        )
        for name, optimizer_class in OPTIMIZERS.items()
    ]


def _describe_parameters(parameter_class: type[Parameters]) -> list[ParameterInfo]:
    field_schemas = parameter_class.model_json_schema()["properties"]
    return [
        ParameterInfo.model_validate(field_schema | {"name": name}, extra="ignore")
        for name, field_schema in field_schemas.items()
        if name != "name"
    ]


def estimate_search_bytes(settings: OptimizerSettings, dimensions: int) -> int:
    """Return an upper bound on the memory that a search allocates, excluding its objective."""
    float_count = OPTIMIZERS[settings.name].estimate_peak_float_count(settings, dimensions)
    return FLOAT32_BYTES * float_count + SEARCH_OVERHEAD_BYTES
