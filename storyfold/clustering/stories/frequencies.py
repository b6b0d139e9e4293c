"""The document frequencies of hashed features."""

import zlib
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from storyfold.kernels.sparse_rows import add_to_buckets

_BUCKET_COUNT = 2**21


@dataclass(slots=True)
class DocumentFrequencies:
    """The number of a collection's documents that have each feature, in a table of constant size."""

    document_count: int = 0
    buckets: np.ndarray = field(default_factory=lambda: np.zeros(_BUCKET_COUNT, "<i4"))

    @classmethod
    def from_bytes(cls, document_count: int, packed: bytes) -> Self:
        planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(4, _BUCKET_COUNT)
        return cls(document_count, np.stack(list(planes), axis=1).view("<i4").ravel())

    def to_bytes(self) -> bytes:
        # In separate byte planes the high bytes are runs of zeros, which suits the fastest strategy.
        compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
        planes = self.buckets.view(np.uint8).reshape(_BUCKET_COUNT, 4).T.tobytes()
        return compressor.compress(planes) + compressor.flush()

    def add_documents(self, document_count: int, features: np.ndarray) -> None:
        """Count documents, given the distinct features of each, concatenated."""
        self.document_count += document_count
        add_to_buckets(self.buckets, features, 1)

    def remove_documents(self, document_count: int, features: np.ndarray) -> None:
        self.document_count -= document_count
        add_to_buckets(self.buckets, features, -1)

    def get_counts(self, features: np.ndarray) -> np.ndarray:
        return self.buckets.take(features & (_BUCKET_COUNT - 1)).clip(0, self.document_count)
