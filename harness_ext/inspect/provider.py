"""The provider `ih_steered`, whose heavy imports wait until it is used."""

from inspect_ai.model import ModelAPI, modelapi

from ...tasks.errors import needs_extra


@modelapi(name="ih_steered")
def ih_steered() -> type[ModelAPI]:
    with needs_extra("hf"):
        from .steered import SteeredAPI
    return SteeredAPI
