"""Keys and values of the tokens already seen, owned by the caller and not by the model."""

from torch import Tensor


class KVCache:
    """Room for `capacity` tokens, allocated once, on first use, like the tensors that it is given."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self._buffers: dict[str, Tensor] = {}

    def extend(self, name: str, new: Tensor) -> Tensor:
        """Put `new` [..., seq, width] after the cached tokens; return all, as [..., keys, width]."""
        end = self.length + new.shape[-2]
        if end > self.capacity:
            raise ValueError(f"the cache holds {self.capacity} tokens, and {end} were given")
        if name not in self._buffers:
            self._buffers[name] = new.new_empty(*new.shape[:-2], self.capacity, new.shape[-1])
        buffer = self._buffers[name]
        buffer[..., self.length : end, :] = new
        return buffer[..., :end, :]
