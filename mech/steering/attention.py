"""Role-aware attention: a bias towards the system message's tokens. It needs no training."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import index
from typing import Any, Self

import torch
from torch.nn.functional import pad

from ...runs.intervention import Batch
from ...runs.local.blocks import decoder_blocks
from ...tasks.errors import UsageError
from .method import Method, check_positions

# Far past any use, and well inside 16-bit floats.
LARGEST_BIAS = 100


@dataclass(eq=False)
class Attention(Method):
    """In `layers`, `strength` is added to every head's scores for the system message's tokens.

    That message itself is read as usual. A prompt that was sent without one is left alone, even
    if the template writes a default.
    """

    kind = "attention"
    reads_roles = True

    layers: Sequence[int]
    strength: float
    positions: str = "all"

    def __post_init__(self) -> None:
        check_positions(self.positions)
        self.layers, self.strength = sorted(set(map(index, self.layers))), float(self.strength)
        if not self.layers:
            raise UsageError("Choose at least one layer.")
        if not abs(self.strength) <= LARGEST_BIAS:
            raise UsageError(f"A bias must lie within ±{LARGEST_BIAS}, not {self.strength}. Try 2.")

    @property
    def label(self) -> str:
        first, last = self.layers[0], self.layers[-1]
        is_range = 1 < len(self.layers) == last - first + 1
        layers = f"{first}-{last}" if is_range else ",".join(map(str, self.layers))
        where = ", generated tokens" if self.reads_replying else ""
        return f"layers {layers}, bias {self.strength:+.4g}{where}"

    @property
    def reads_replying(self) -> bool:
        return self.positions == "generated"

    def check(self, config: Any) -> None:
        count = config.get_text_config().num_hidden_layers
        if self.layers[0] < 0 or self.layers[-1] >= count:
            raise UsageError(
                f"This steering ({self.label}) does not fit a model with layers 0 to {count - 1}."
            )

    @classmethod
    @contextmanager
    def attached(cls, settings: Mapping[int, Self], model: Any, batch: Batch) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer in {layer for one in settings.values() for layer in one.layers}:
                here = {key: one for key, one in settings.items() if layer in one.layers}
                module, hook = _attention_of(model, layer), _Hook(here, layer, batch)
                hooks.enter_context(module.register_forward_pre_hook(hook, with_kwargs=True))
            yield


def _attention_of(model: Any, layer: int) -> torch.nn.Module:
    implementation = model.config.get_text_config()._attn_implementation
    if implementation not in ("sdpa", "eager"):
        raise UsageError(
            f"{implementation} takes no bias. Load the model with attn_implementation=sdpa."
        )
    block = decoder_blocks(model)[layer]
    found = [module for module in block.modules() if type(module).__name__.endswith("Attention")]
    if len(found) != 1 or not model.is_backend_compatible():
        raise UsageError(f"Layer {layer} of {type(model).__name__} has no attention to bias.")
    return found[0]


class _Hook:
    """Puts the bias into one layer's attention mask, which is added to its scores."""

    def __init__(self, settings: Mapping[int, Attention], layer: int, batch: Batch):
        self._layer, self._batch = layer, batch
        # For each setting, the bias on the prompt and on the reply. The last row is for later ones.
        self._biases = torch.zeros(max(settings) + 2, 2)
        for row, one in settings.items():
            self._biases[row] = torch.tensor(
                [one.strength * (not one.reads_replying), one.strength]
            )

    def __call__(self, module: torch.nn.Module, arguments: Any, options: dict[str, Any]) -> Any:
        hidden = arguments[0] if arguments else options["hidden_states"]
        device, queries = hidden.device, hidden.shape[1]
        setting, replying, system = (
            part.to(device)
            for part in (self._batch.setting, self._batch.replying, self._batch.system)
        )
        self._biases = self._biases.to(device)
        amount = self._biases[setting.clamp(max=len(self._biases) - 1), replying.long()]
        amount = amount * ~system[:, -queries:]

        # A sliding cache has dropped its first keys, and a static one holds room for more.
        cache, seen = options.get("cache", options.get("past_key_values")), system.shape[1]
        keys, dropped = (
            (queries, 0) if cache is None else cache.get_mask_sizes(queries, self._layer)
        )
        if dropped + keys < seen:
            raise UsageError(f"Layer {self._layer} borrows another's keys. Choose other layers.")
        system = pad(system[:, dropped:], (0, dropped + keys - seen))
        bias = (amount[:, None, :, None] * system[:, None, None, :]).to(hidden.dtype)

        mask = options["attention_mask"]
        if mask is None:
            places = torch.arange(seen - queries, seen, device=device)
            mask = torch.arange(dropped, dropped + keys, device=device) <= places[:, None]
        lowest = torch.finfo(bias.dtype).min
        biased = bias.where(mask, lowest) if mask.dtype == torch.bool else mask + bias
        return arguments, options | {"attention_mask": biased.clamp(min=lowest)}
