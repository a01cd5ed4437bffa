"""The registry of model families, and the request and response types derived from it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from pydantic import Discriminator, Tag, create_model

from swarmfit.learning.data.encoding import Input
from swarmfit.learning.families.base import Family
from swarmfit.learning.families.blend.family import BlendFamily
from swarmfit.learning.families.kernel.family import KernelFamily
from swarmfit.learning.families.linear.family import LinearFamily
from swarmfit.learning.families.neighbours.family import NeighbourFamily
from swarmfit.learning.families.network.family import NetworkFamily
from swarmfit.learning.model import Model
from swarmfit.learning.settings import CommonOptions, CommonSettings, TransformStep
from swarmfit.schema import Label, Schema

_FAMILY_LIST: list[Family[Any, Any]] = [
    BlendFamily(),
    KernelFamily(),
    NeighbourFamily(),
    LinearFamily(),
    NetworkFamily(),
]

FAMILIES = {family.decision_function_class.family_name: family for family in _FAMILY_LIST}


def _get_settings_tag(settings: Any) -> str:
    """Return the discriminator tag of `settings`, a dict or a settings object: its job kind and family name."""
    fields = settings if isinstance(settings, dict) else getattr(settings, "__dict__", {})
    return f"{fields.get('kind')} {fields.get('model')}"


if TYPE_CHECKING:  # a type checker cannot evaluate types that are built at run time
    FamilyName = str
    JobSettings = CommonSettings
    _FamilyOptions = CommonOptions
    _FamilyDescriptions = Schema
else:
    FamilyName = Literal[*FAMILIES]

    _options_schemas = tuple(
        family.options_schema for family in _FAMILY_LIST if family.options_schema is not CommonOptions
    )
    _FamilyOptions = create_model("_FamilyOptions", __base__=_options_schemas)

    _description_schemas = tuple(family.description_schema for family in _FAMILY_LIST if family.description_schema)
    _FamilyDescriptions = create_model("_FamilyDescriptions", __base__=_description_schemas)

    _tagged_settings_schemas = [
        Annotated[schema, Tag(f"{kind} {name}")]
        for name, family in FAMILIES.items()
        for kind, schema in family.settings_schemas.items()
    ]
    JobSettings = Annotated[Union[*_tagged_settings_schemas], Discriminator(_get_settings_tag)]


class JobOptions(_FamilyOptions):
    """A job's options. A field that is null or absent takes its value from the preset."""

    model: FamilyName | None = None
    """The model family, for a job kind that supports several."""


class ModelDescription(_FamilyDescriptions):
    """The inputs, parameters and outputs of a trained model."""

    classes: list[Label]
    positive_class: Label | None = None
    threshold: float | None = None
    """The minimum probability at which the positive class is predicted."""
    formula: list[str] | None = None
    """The formula of a linear model, in the original units of the columns."""
    inputs: list[Input]
    weights: list[float]
    """For a network, its weight matrices, row-major with a row per source neuron, then its thresholds, which are
    subtracted. For k-NN, each input's multiplier. For a kernel model, each input's coefficient in the distance."""
    output: str
    """`softmax`, `normalised_sigmoid` or `vote_shares` for probabilities, and `number` in regression."""
    transform: list[TransformStep] | None = None
    """The preprocessing steps applied to the inputs before the weights."""


def describe_model(model: Model) -> ModelDescription:
    common_fields = model.target.describe() | {"inputs": model.encoder.describe(), "formula": model.format_formula()}
    if model.pipeline:
        common_fields["transform"] = model.pipeline.transform_names
    return ModelDescription.model_validate(common_fields | model.decision_function.describe())
